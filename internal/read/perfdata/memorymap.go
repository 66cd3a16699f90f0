package perfdata

import (
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

// A memoryMap is all the mappings that one sample saw.
type memoryMap struct {
	user, kernelImages, kernelCode addrspace.Space
	pid                            int32

	// Maps have one number only if they are the same, and one kernelNumber only if their kernel's part is. Neither is 0.
	number, kernelNumber uint32
}

// A memoryMapTable finds and numbers the memory maps of samples.
type memoryMapTable struct {
	threads                  []sampledThread
	kernelImages, kernelCode *addrspace.Process
	numbers, kernelNumbers   intern.Pairs
	count                    uint32
}

func (t *memoryMapTable) number(numbers *intern.Pairs, a, b uint64) uint32 {
	number, isNew := numbers.Intern(a, b, t.count+1)
	if isNew {
		t.count++
	}
	return number
}

// common returns the first sample's memory map, and how many samples in a row have it.
func (t *memoryMapTable) common(samples []model.Sample) (at memoryMap, count int) {
	thread, newest := samples[0].Thread, samples[0].Time
	sampled := &t.threads[thread]
	from, through := sampled.process.Steady(newest)
	kernelFrom, kernelThrough := t.kernelCode.Steady(newest)
	from, through = max(from, kernelFrom), min(through, kernelThrough)
	for count = 1; count < len(samples); count++ {
		next := &samples[count]
		if next.Thread != thread || next.Time < from || next.Time > through {
			break
		}
		newest = max(newest, next.Time)
	}
	at = memoryMap{user: sampled.process.At(newest), kernelImages: t.kernelImages.At(0), kernelCode: t.kernelCode.At(newest), pid: sampled.pid}
	at.kernelNumber = t.number(&t.kernelNumbers, at.kernelImages.Version, at.kernelCode.Version)
	at.number = t.number(&t.numbers, at.user.Version, uint64(at.kernelNumber)<<32|uint64(uint32(at.pid)))
	return at, count
}

// A frame is an address of a raw stack.
type frame struct {
	address uint64
	flags   model.Flags
}

// interrupted marks the address at which a process entered the kernel. It never reaches the model.
const interrupted model.Flags = 1 << 7

// unpack returns a raw stack's frames, in the given buffer. If the stack has a link register, it returns that too.
func unpack(frames []frame, raw []uint64) (_ []frame, linkRegister uint64) {
	if cap(frames) < len(raw) {
		frames = make([]frame, 2*len(raw))
	}
	frames = frames[:len(raw)]
	var mode, flags model.Flags // the first address of each mode is exact, and the rest are return addresses
	count := 0
	for i := 1; i < len(raw); i++ {
		switch word := raw[i]; {
		case word < lowestMark:
			frames[count], flags = frame{word, flags}, mode|model.Return
			count++
		case word == markKernel:
			mode, flags = model.InKernel, model.InKernel
		case word == markUser:
			if mode, flags = 0, 0; raw[1] == markKernel {
				flags = interrupted
			}
		case word == markFlagged:
			frames[count], flags = frame{raw[i+1], flags&^model.Return | model.Flags(raw[i+2])}, mode|model.Return
			count++
			i += 2
		case word == markLinkRegister:
			return frames[:count], raw[i+1]
		default:
			mode, flags = model.Foreign, model.Foreign
		}
	}
	return frames[:count], 0
}

func (at *memoryMap) mappingOf(f frame) model.MappingID {
	address := model.Location{Address: f.address, Flags: f.flags}.Lookup()
	switch {
	case f.flags&model.InKernel != 0:
		if mapping := at.kernelCode.Find(address); mapping != 0 {
			return mapping
		}
		return at.kernelImages.Find(address)
	case f.flags&model.Foreign != 0:
		return 0
	case f.flags&interrupted != 0:
		return at.user.FindInterrupted(address)
	}
	return at.user.Find(address)
}
