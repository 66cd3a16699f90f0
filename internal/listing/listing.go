// Package listing disassembles a profile's functions, and gives each instruction its samples, source line and target.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/view"
)

// Files lead from a profile's places back to their code.
type Files interface {
	// HasFiles is false for a saved report.
	HasFiles() bool
	// Code returns what holds a place, or nil, and the place's address there. For a return address, that is one byte back.
	Code(place model.LocationID) (code.Image, uint64)
}

// maxFunctionSize is several times that of the largest interpreters' loops.
const maxFunctionSize = 2 << 20

// A Body is one function's machine code, with the calls that were inlined into it.
type Body struct {
	code.Function
	view.PlaceWeight // of all its places; a stack that passes through several counts for each
	Module           model.ModuleID
	// Owner is the function as the views show it.
	Owner model.FunctionID

	image code.Image
	hits  []hit
}

// A hit is a sampled address.
type hit struct {
	place    model.LocationID
	address  uint64
	isReturn bool
	view.PlaceWeight
}

// Bodies are the functions that hold a selection's samples.
type Bodies struct {
	selection *view.Selection
	files     Files
	weights   []view.PlaceWeight
}

// NewBodies sums a selection by place. The files may be nil.
func NewBodies(ctx context.Context, s *view.Selection, files Files) (*Bodies, error) {
	weights, err := s.PlaceWeights(ctx)
	return &Bodies{s, files, weights}, err
}

// An Unavailable is the reason why a function's code cannot be shown.
type Unavailable struct{ error }

func unavailable(format string, args ...any) error { return Unavailable{fmt.Errorf(format, args...)} }

// IsUnavailable reports whether an error is an Unavailable.
func IsUnavailable(err error) bool { return errors.As(err, &Unavailable{}) }

// WithLeaves returns every body that holds a sample's leaf and can be decoded, hottest first.
// If there are samples but no such body, it says why of the hottest.
func (b *Bodies) WithLeaves(ctx context.Context) ([]*Body, error) {
	var leaves []model.LocationID
	for id := range model.LocationID(len(b.weights)) {
		if b.weights[id].Samples > 0 {
			leaves = append(leaves, id)
		}
	}
	slices.SortStableFunc(leaves, func(x, y model.LocationID) int { return cmp.Compare(b.weights[y].Self, b.weights[x].Self) })
	return b.Around(ctx, leaves...)
}

// Of returns the bodies that hold a function's samples, hottest first: its own, and those into which it was inlined.
// The function is named as in a view.Rewrite.
func (b *Bodies) Of(ctx context.Context, function string) ([]*Body, error) {
	s, wanted := b.selection, map[model.FunctionID]bool{}
	for _, id := range s.Find(function) {
		wanted[id] = true
	}
	if len(wanted) == 0 {
		return nil, unavailable("no function is called %q", function)
	}
	var places []model.LocationID
	for id := range model.LocationID(len(b.weights)) {
		if b.weights[id].TotalSamples > 0 && slices.ContainsFunc(s.Profile.Places[id].Frames, func(f model.Frame) bool { return wanted[s.Shown(f.Function)] }) {
			places = append(places, id)
		}
	}
	if places == nil {
		return nil, unavailable("no sample of this function passes the filters")
	}
	return b.Around(ctx, places...)
}

// Around returns the bodies that hold some places, hottest first. If it has none, it says why of the first place.
func (b *Bodies) Around(ctx context.Context, places ...model.LocationID) (bodies []*Body, err error) {
	p, wanted := b.selection.Profile, map[bodyKey]bool{}
	modules := make([]bool, len(p.Modules))
	asked := make([]bool, len(p.Places))
	var why error
	for n, id := range places {
		if n%1024 == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		asked[id] = true
		key, _, err := b.locate(id)
		if why = cmp.Or(why, err); err == nil {
			wanted[key], modules[p.Places[id].Module] = true, true
		}
	}
	if len(wanted) == 0 {
		return nil, why
	}
	return b.gather(ctx, func(id model.LocationID) bool {
		if !modules[p.Places[id].Module] || b.weights[id].TotalSamples == 0 && !asked[id] {
			return false
		}
		key, _, _ := b.locate(id)
		return wanted[key]
	})
}

type bodyKey struct {
	image code.Image
	code.Function
}

// locate returns the function that holds a place, or says why it cannot be listed.
func (b *Bodies) locate(id model.LocationID) (key bodyKey, address uint64, err error) {
	if b.files == nil || !b.files.HasFiles() {
		return key, 0, unavailable("a saved report holds no machine code")
	}
	key.image, address = b.files.Code(id)
	p := b.selection.Profile
	module := &p.Modules[p.Places[id].Module]
	if key.image == nil {
		return bodyKey{}, 0, whyNoImage(module)
	}
	var found bool
	key.Function, found = key.image.FunctionAt(address)
	switch {
	case key.image.Arch() == code.Unsupported:
		err = unavailable("only x86-64 and arm64 code can be decoded")
	case key.image.ReadAt(address, 1) == nil:
		err = unavailable("a debug file has no machine code: %s itself is needed", module.Label)
	case !found:
		err = unavailable("%s has neither a symbol nor an unwind table that says where this function starts", module.Label)
	case key.Size > maxFunctionSize:
		err = unavailable("the function is larger than %d MiB, which is the limit", maxFunctionSize>>20)
	default:
		return key, address, nil
	}
	return bodyKey{}, 0, err
}

func whyNoImage(module *model.ModuleStatus) error {
	switch {
	case module.Path == "":
		return unavailable("nothing is known to be mapped at this address")
	case module.Kind == model.Anonymous:
		return unavailable("the machine code of JIT functions is only in a jitdump")
	case module.Kind == model.KernelCode:
		return unavailable("the kernel made this code as it ran, so no file has it")
	case module.Kind == model.Kernel:
		return unavailable("the machine code is in the kernel's vmlinux, which is needed beside the recording")
	}
	return unavailable("the machine code is in %s, which is needed beside the recording", module.Label)
}

func (b *Bodies) gather(ctx context.Context, wanted func(model.LocationID) bool) (bodies []*Body, err error) {
	s, known := b.selection, map[bodyKey]*Body{}
	for id := range model.LocationID(len(b.weights)) {
		if id%1024 == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		if !wanted(id) {
			continue
		}
		key, address, err := b.locate(id)
		if err != nil {
			continue
		}
		place, body := &s.Profile.Places[id], known[key]
		if body == nil {
			body = &Body{Function: key.Function, Module: place.Module, Owner: s.Shown(place.Frames[len(place.Frames)-1].Function), image: key.image}
			known[key], bodies = body, append(bodies, body)
		}
		body.Add(b.weights[id])
		body.hits = append(body.hits, hit{id, address, place.Flags&model.Return != 0, b.weights[id]})
	}
	modules := s.Profile.Modules
	slices.SortStableFunc(bodies, func(x, y *Body) int {
		return cmp.Or(cmp.Compare(y.Self, x.Self), cmp.Compare(y.Total, x.Total),
			cmp.Compare(modules[x.Module].Key, modules[y.Module].Key), cmp.Compare(x.Start, y.Start), cmp.Compare(x.Symbol, y.Symbol))
	})
	return bodies, ctx.Err()
}

// Note returns what a reader should know of the body's listing, or "".
func (b *Body) Note(module *model.ModuleStatus) string {
	if _, loaded := b.image.(code.Loaded); loaded {
		return "This is the code in the dump's memory, with the patches that the running kernel made."
	}
	if module.Kind.InKernel() {
		return "This is the file's code. The running kernel patches its own, so some instructions were others when they ran."
	}
	return ""
}
