package perfdata

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

type process = *addrspace.Process

// A scene is all the mappings that one sample saw.
type scene struct{ user, kernelImages, kernelCode addrspace.Space }

// eachScene calls visit for each sample. Samples with the same raw stack in the same mappings get the same number, counted from 0.
func (r *reader) eachScene(ctx context.Context, visit func(sample *model.Sample, at *scene, number int)) error {
	var seen intern.Pairs
	var count uint32
	at := scene{kernelImages: r.spaces.Process(kernelImages).At(0)}
	code := r.spaces.Process(kernelCode)
	for first, chunk := range r.Samples.Chunks() {
		if err := task.Report(ctx, "Placing samples", int64(first), int64(r.Samples.Len())); err != nil {
			return err
		}
		for i := range chunk {
			sample := &chunk[i]
			at.user, at.kernelCode = r.threads.sampled[sample.Thread].process.At(sample.Time), code.At(sample.Time)
			number, isNew := seen.Intern(intern.Mix(at.user.Version, 0)+at.kernelCode.Version, uint64(sample.Stack), count)
			if isNew {
				count++
			}
			visit(sample, &at, int(number))
		}
	}
	return nil
}

// place appends a raw stack's frames, each tied to its mapping. If the stack has a link register, it returns that too.
func (at *scene) place(frames []model.Location, raw []uint64) (_ []model.Location, linkRegister uint64) {
	var mode uint64
	var returns model.Flags // the first address of each mode is exact, and the rest are return addresses
	for i := 1; i < len(raw); i++ {
		frame := model.Location{Address: raw[i], Flags: returns}
		switch {
		case raw[i] == markFlagged:
			frame = model.Location{Address: raw[i+1], Flags: model.Flags(raw[i+2])}
			i += 2
		case raw[i] == markLinkRegister:
			return frames, raw[i+1]
		case raw[i] >= lowestMark:
			mode, returns = raw[i], 0
			continue
		}
		address := frame.Lookup()
		switch {
		case mode == markKernel:
			frame.Flags |= model.InKernel
			if frame.Mapping = at.kernelCode.Find(address); frame.Mapping == 0 {
				frame.Mapping = at.kernelImages.Find(address)
			}
		case mode != markUser:
			frame.Flags |= model.Foreign
		case returns == 0 && raw[1] == markKernel:
			frame.Mapping = at.user.FindInterrupted(address)
		default:
			frame.Mapping = at.user.Find(address)
		}
		frames, returns = append(frames, frame), model.Return
	}
	return frames, 0
}

// settleModules gives the modules their final build-ids, and unwinds again whatever was unwound on other terms.
func (r *reader) settleModules(ctx context.Context) error {
	sampled := make([]bool, len(r.Modules))
	if r.sharesPaths() { // only then does it matter
		var frames []model.Location
		next := 0
		err := r.eachScene(ctx, func(sample *model.Sample, at *scene, number int) {
			if number == next {
				next++
				frames, _ = at.place(frames[:0], r.stacks.At(uint32(sample.Stack)))
				for _, frame := range frames {
					sampled[r.Mappings[frame.Mapping].Module] = true
				}
			}
		})
		if err != nil {
			return err
		}
	}
	r.identifyModules(sampled)
	return r.unwindAgain(ctx)
}

func (r *reader) sharesPaths() bool {
	seen := map[string]bool{}
	for _, m := range r.Modules {
		path := strings.TrimSuffix(m.Path, " (deleted)")
		if seen[path] {
			return true
		}
		seen[path] = true
	}
	return false
}

// placeSamples turns each sample's raw stack, thread and event into the recording's.
func (r *reader) placeSamples(ctx context.Context) error {
	r.threads.settle()
	var eventIndexes []uint16
	r.Events, eventIndexes = r.events.sampledEvents()
	r.Monotonic = r.events.list[0].flags&flagUseClock != 0 && r.events.list[0].clock == clockMonotonic

	var placed []model.StackID
	var frames []model.Location
	var locations []model.LocationID
	earliest, latest := ^uint64(0), uint64(0)
	err := r.eachScene(ctx, func(sample *model.Sample, at *scene, number int) {
		if number == len(placed) {
			raw := r.stacks.At(uint32(sample.Stack))
			var linkRegister uint64
			if frames, linkRegister = at.place(frames[:0], raw); linkRegister != 0 {
				frames = r.insertLeafCaller(ctx, frames, linkRegister, at.user)
			}
			locations = locations[:0]
			for _, frame := range frames {
				locations = append(locations, r.AddLocation(frame.Address, frame.Mapping, frame.Flags))
			}
			placed = append(placed, r.Stacks.Intern(locations, model.End(raw[0])))
		}
		sample.Stack, sample.Event = placed[number], eventIndexes[sample.Event]
		sample.Thread = r.threadAt(&r.threads.sampled[sample.Thread], sample.Time)
		if !r.Timed {
			sample.Time = 0
		}
		earliest, latest = min(earliest, sample.Time), max(latest, sample.Time)
	})
	if latest > earliest {
		r.Facts.Duration = int64(latest - earliest)
	}
	return err
}
