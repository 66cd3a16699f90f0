// Package resolve turns a recording's addresses into names: it places each in a module, asks that module's files, and says what is missing.
package resolve

import (
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
)

// Choices are what the user has said about one recording.
type Choices struct {
	Assign      map[string]string `json:"assign,omitempty"` // from a module's key or name to a file's name
	KernelSlide *uint64           `json:"kernelSlide,omitempty"`
}

// A Use is what became of a dropped file.
type Use struct {
	Used   bool
	Failed bool
	Note   string
}

// A Result is a profile, and what became of each file that was considered for it.
type Result struct {
	Profile *model.Profile
	Uses    map[*catalog.File]Use
}

// A resolver works on one recording. Its tables of answers are indexed like the recording's locations.
type resolver struct {
	name      string
	recording *model.Recording
	library   *match.Library
	matcher   *Matcher
	choices   Choices

	profile *model.Profile
	uses    map[*catalog.File]Use
	modules moduleList
	answers [][]model.Call
	kernel  kernel

	renamed map[model.Function]model.FunctionID // those whose name is not their symbol demangled
	unnamed intern.Pairs
	frames  []model.Frame // room for the next places' frames
}

// Name makes the profile of a recording, whose file has the given name.
func Name(ctx context.Context, name string, recording *model.Recording, library *match.Library, choices Choices) (Result, error) {
	r := &resolver{
		name: name, recording: recording, library: library, choices: choices,
		matcher: NewMatcher(library, recording, choices),
		profile: &model.Profile{
			Capture: recording.Capture, Name: name, Mappings: make([]model.Mapping, 1), Places: make([]model.Place, len(recording.Locations)),
		},
		uses:    map[*catalog.File]Use{},
		answers: make([][]model.Call, len(recording.Locations)), renamed: map[model.Function]model.FunctionID{},
	}
	r.profile.Warnings = slices.Clip(r.profile.Warnings)
	r.modules.add(model.Module{}, 0)
	r.placeInMappings(ctx)
	for _, step := range []func(context.Context) error{r.locateKernel, r.matchModules, r.findInterruptions, r.lookUp, r.nameFrames, r.nameJITCode, r.describeModules} {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
		if err := ctx.Err(); err != nil { // a step may take a cancelled read for a missing file
			return Result{}, err
		}
	}
	return Result{r.profile, r.uses}, nil
}

func (r *resolver) warnf(format string, args ...any) {
	r.profile.Warnings = append(r.profile.Warnings, fmt.Sprintf(format, args...))
}

// location returns a location as it is to be read, which may not be as the recording flagged it.
func (r *resolver) location(id model.LocationID) model.Location {
	location := r.recording.Locations[id]
	location.Flags = r.profile.Places[id].Flags
	return location
}

func (r *resolver) given(id model.LocationID) *model.Given {
	return &r.recording.Givens[r.recording.Locations[id].Given]
}

// setUse records a file's fate, unless it is in use already.
func (r *resolver) setUse(f *catalog.File, use Use) {
	if !r.uses[f].Used {
		r.uses[f] = use
	}
}

// matchModules finds every sampled module's files, and unpacks them together.
func (r *resolver) matchModules(ctx context.Context) error {
	var needed []*catalog.File
	for _, m := range r.modules.list[1:] {
		if !m.matched {
			r.matchModule(ctx, m)
		}
		needed = append(needed, m.files...)
	}
	if err := r.library.Prepare(ctx, needed); err != nil && ctx.Err() != nil {
		return err // any other failure shows when the file is opened
	}
	for _, m := range r.modules.list[1:] {
		r.openModule(ctx, m)
	}
	return nil
}

func (r *resolver) matchModule(ctx context.Context, m *module) {
	result := r.matcher.match(ctx, m.Module, m.member)
	m.matched, m.files, m.Match, m.reason = true, result.Files, result.How, result.Reason
	for _, refusal := range result.Refused {
		m.notef("%s", refusal.Why)
		r.setUse(refusal.File, Use{Note: refusal.Why})
	}
}

func (r *resolver) openModule(ctx context.Context, m *module) {
	if m.object != nil || len(m.files) == 0 {
		return
	}
	var err error
	if m.object, err = r.library.Object(ctx, m.files); err != nil {
		r.dropFiles(m, model.NoFile, fmt.Sprintf("A file could not be read: %v.", err), true)
	}
}

// dropFiles takes back a module's files after they have proved unreadable or wrong.
func (r *resolver) dropFiles(m *module, reason model.Reason, why string, failed bool) {
	for _, f := range m.files {
		r.setUse(f, Use{Failed: failed, Note: why})
	}
	m.files, m.object, m.Match, m.reason = nil, nil, model.Unmatched, reason
	m.notef("%s", why)
	r.warnf("%s", why)
}

// lookUp asks each module's files about its addresses, each distinct one once and in order.
func (r *resolver) lookUp(ctx context.Context) error {
	for id := range r.profile.Places {
		m := r.modules.list[r.profile.Places[id].Module]
		m.locations = append(m.locations, model.LocationID(id))
	}
	var jobs []*batch
	for _, m := range r.modules.list {
		if err := task.Check(ctx); err != nil {
			return err
		}
		if b := r.plan(m); len(b.queries) > 0 {
			jobs = append(jobs, b)
		}
	}
	err := task.Parallel(ctx, len(jobs), func(_, job int) error {
		if err := task.Report(ctx, "Naming "+jobs[job].module.Name(), int64(job), int64(len(jobs))); err != nil {
			return err
		}
		jobs[job].run(ctx, r.answers)
		return ctx.Err()
	})
	for _, b := range jobs {
		if b.err != nil {
			r.dropFiles(b.module, model.NoFile, fmt.Sprintf("%s could not be read: %v.", b.module.files[0].Name, b.err), true)
		}
	}
	return err
}
