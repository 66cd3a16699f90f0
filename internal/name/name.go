// Package name turns a recording into a profile: it asks each module's table about its addresses, and says what is missing.
package name

import (
	"context"
	"sync"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/kernel"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/merge"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Result is a profile, with the way back from it to the files.
type Result struct {
	Profile *model.Profile
	Uses    match.Uses
	Refused finding.List // the user's assignments that a build-id overruled

	objects   []*object.Object // by module
	linked    []uint64         // by place
	generated []jitAddress     // of the places after those

	declarations []model.Declaration // by function, as far as there are any

	// A merged result has its parts' files, and none of its own.
	parts   []*Result
	origins []merge.Origin // by place
}

// notLinked stands for the link-time address of a place that has none.
const notLinked = ^uint64(0)

// Object returns a module's ELF files, or nil.
func (r *Result) Object(module model.ModuleID) *object.Object {
	if int(module) >= len(r.objects) {
		return nil
	}
	return r.objects[module]
}

// Locate returns the ELF files that hold a place, and the link-time address that was looked up in them.
// For a return address, that is one byte back. A saved report has no files.
func (r *Result) Locate(place model.LocationID) (files *object.Object, address uint64, ok bool) {
	files = r.Object(r.Profile.Places[place].Module)
	if files == nil || int(place) >= len(r.linked) || r.linked[place] == notLinked {
		return nil, 0, false
	}
	return files, r.linked[place], true
}

// Recording names the matcher's recording. It fails only if it is cancelled.
func Recording(ctx context.Context, matcher *match.Matcher) (Result, error) {
	var beside sync.WaitGroup
	defer beside.Wait()
	if task.Workers() > 1 {
		beside.Go(matcher.PrepareEvidence)
	}
	bound := match.Bind(ctx, matcher)
	k, err := kernel.Locate(ctx, bound) // first, because it finds more modules
	if err != nil {
		return Result{}, err
	}
	if err := bound.Open(ctx, bound.Modules...); err != nil {
		return Result{}, err
	}
	k.Check(ctx)
	frames := newFrames(bound, k)
	answers, linked, err := lookUp(ctx, bound, k, frames)
	if err != nil {
		return Result{}, err
	}
	processes := findProcessesBeside(&beside, bound.Profile)
	if err := frames.setAll(ctx, answers); err != nil {
		return Result{}, err
	}
	frames.declarations.separateByAddress(bound.Profile, func(id model.LocationID) uint64 { return frames.functionStart(id, linked) })
	if err := frames.groupStrippedCode(ctx, linked); err != nil {
		return Result{}, err
	}
	beside.Wait()
	generated, err := nameJITCode(ctx, bound, frames) // last, because it takes only what is left unnamed
	if err != nil {
		return Result{}, err
	}
	if restacked := settleSkid(bound.Profile); restacked || generated != nil {
		processes = findProcessesBeside(&beside, bound.Profile)
		beside.Wait()
	}
	for id, pids := range processes.pids {
		bound.Modules[id].PIDs = pids
	}
	groupUnmapped(bound.Profile)
	result := Result{Profile: bound.Profile, Uses: bound.Uses, linked: linked, generated: generated, declarations: frames.declarations.byFunction}
	result.Refused = describe(bound, k, frames)
	for _, m := range bound.Modules {
		if result.objects = append(result.objects, nil); m.Object != nil {
			result.objects[m.ID] = m.Object.Object
		}
	}
	return result, ctx.Err() // a cancelled read may have been taken for a missing file
}
