package object

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// distillCode keeps what matching and unwinding would otherwise read from the machine code.
func (o *Object) distillCode(ctx context.Context, to *skeleton) error {
	arch := o.newSite().arch
	if arch == code.Unsupported || !o.hasCode {
		return nil
	}
	// A kernel patches its instructions, so their bounds are weak evidence, and a dump has them as they ran.
	needsInstructions := arch == code.AMD64 && o.main.Type != elf.ET_REL && !o.main.IsKernel()
	var lists [markCount]addressList
	var targets addressList
	for s := range o.sites {
		for mark := range marks {
			if marks[mark].test(s) && lists[mark].add(s.address) && Mark(mark) == AfterCall && needsInstructions {
				if target, ok := s.uncoveredTarget(); ok && targets.add(s.address) {
					targets.data = binary.AppendUvarint(targets.data, target)
				}
			}
		}
		if s.address%(1<<16) == 0 && task.Check(ctx) != nil {
			return ctx.Err()
		}
	}
	for mark := range marks {
		to.keep(marks[mark].section, 0, lists[mark].data)
	}
	to.keep(targetsSection, 0, targets.data)
	if needsInstructions && o.Arch() == code.AMD64 {
		return o.distillInstructions(ctx, to)
	}
	return nil
}

// sites yields every address in the code at which an instruction could start or end. Each site is valid until the next.
func (o *Object) sites(yield func(*site) bool) {
	const pieceSize = 1 << 20
	s, step := o.newSite(), uint64(1)
	if s.arch == code.ARM64 {
		step = 4
	}
	for _, whole := range o.code {
		for start := whole.start; start < whole.end; start += pieceSize {
			_, stored := o.main.locate(start)
			size := min(stored, whole.end-start, pieceSize)
			if size == 0 {
				break
			}
			before, _ := o.codeAround(start)
			_, after := o.codeAround(start + size)
			data := slices.Concat(before, o.ReadAt(start, int(size)), after)
			for first, at := uint64(len(before)), uint64(len(before)); at <= min(first+size, uint64(len(data))); at += step {
				if s.address, s.before, s.after = start+at-first, data[at-min(at, maxBefore):at], data[at:]; !yield(&s) {
					return
				}
			}
		}
	}
}

// uncoveredTarget returns where the x86 call before a site leads, if that is a function whose unwind tables end early or are absent.
func (s *site) uncoveredTarget() (uint64, bool) {
	n := len(s.before)
	if n < 5 || s.before[n-5] != 0xe8 {
		return 0, false
	}
	target := s.address + uint64(int32(binary.LittleEndian.Uint32(s.before[n-4:])))
	if !s.InCode(target) || s.InPLT(target) {
		return 0, false
	}
	start, size, covered := s.frames().Bounds(target)
	symbol, named := s.SymbolAt(target)
	return target, s.Go() == nil && (!covered || named && start+size < symbol.Address+symbol.Size)
}

// MaxDecodedFunction is the size of the largest function whose instructions count as evidence.
const MaxDecodedFunction = 64 << 10

// distillInstructions lists where instructions start, and the addresses of which that is not known.
func (o *Object) distillInstructions(ctx context.Context, to *skeleton) error {
	var starts, undecoded addressList
	for _, whole := range o.code {
		for at := whole.start; at < whole.end && o.ReadAt(at, 1) != nil; {
			var boundaries code.Boundaries
			function, ok := o.FunctionAt(at)
			if !ok {
				function = code.Function{Start: at, Size: 1}
			} else if function.Size <= MaxDecodedFunction {
				boundaries = code.AMD64.Boundaries(o.ReadAt(function.Start, int(function.Size)))
			}
			for end := min(max(function.Start+function.Size, at+1), whole.end); at < end; at++ {
				if answer := boundaries.StartsAt(at - function.Start); answer == code.Yes {
					starts.add(at)
				} else if answer == code.Unknown {
					undecoded.add(at)
				}
			}
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
	}
	to.keep(startsSection, 0, starts.data)
	to.keep(undecodedSection, 0, undecoded.data)
	return nil
}
