package perfdata

import (
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// Markers in a call chain say in which mode the addresses after them ran.
const (
	markHypervisor  = 1<<64 - 32
	markKernel      = 1<<64 - 128
	markUser        = 1<<64 - 512
	markDeferred    = 1<<64 - 640
	markGuest       = 1<<64 - 2048
	markGuestKernel = 1<<64 - 2176
	markGuestUser   = 1<<64 - 2560
	lowestMark      = 1<<64 - 4095

	// These two are ours. No file can hold them, since a chain ends at an unknown marker.
	markFlagged      = lowestMark     // the next two words are an address and its model.Flags
	markLinkRegister = lowestMark + 1 // the next word is arm64's link register
)

const maxLBRDepth = 32

var modeMarks = [modeMask + 1]uint64{
	modeKernel: markKernel, modeUser: markUser, modeHypervisor: markHypervisor,
	modeGuestKernel: markGuestKernel, modeGuestUser: markGuestUser,
}

// rawStacks holds stacks before they are placed. Each is its model.End and then a chain that starts with a marker.
type rawStacks struct {
	intern.Lists[uint64]
	scratch []uint64
	added   []uint32 // for addAll
	depths  chainDepths

	measured int // how many stacks are counted in bytes
	bytes    int64

	// A deferred chain's user part comes in a record of its own, which several samples may wait for.
	waiting  []waitingSample
	deferred map[cookie]uint32
}

type cookie struct {
	tid   int32
	value uint64
}

type waitingSample struct {
	index int
	cookie
	maxStack int
	leaf     uint64 // of a precise sample in user space, or 0
}

func appendChain(raw []uint64, chain []byte, order cursor.Order) (_ []uint64, waitsFor uint64) {
	count := len(raw)
	raw = slices.Grow(raw, len(chain)/8)[:count+len(chain)/8]
	for ; len(chain) >= 8; chain, count = chain[8:], count+1 {
		word := order.Uint64(chain)
		if word >= lowestMark {
			switch word {
			case markKernel, markUser, markHypervisor, markGuest, markGuestKernel, markGuestUser:
			case markDeferred:
				if len(chain) >= 16 {
					waitsFor = order.Uint64(chain[8:])
				}
				return raw[:count], waitsFor
			default:
				return raw[:count], 0
			}
		}
		raw[count] = word
	}
	return raw, 0
}

// fromUser returns a chain from its user part on, unless it starts in another mode than the kernel.
func fromUser(chain []byte, order cursor.Order) []byte {
	if len(chain) < 8 || order.Uint64(chain) != markKernel {
		return chain
	}
	for len(chain) >= 8 && order.Uint64(chain) != markUser && order.Uint64(chain) != markDeferred {
		chain = chain[8:]
	}
	return chain
}

// putFirst makes a precise sample's address the leaf. The stack starts where the interrupt came, which is a little later.
func putFirst(raw []uint64, address uint64) []uint64 {
	const first = 2 // after the end and the mode
	switch {
	case len(raw) > first && raw[first] < lowestMark && raw[first] != address:
		return slices.Replace(raw, first, first+1, address, markFlagged, raw[first], uint64(model.Skid))
	case len(raw) > first && raw[first] == markFlagged && raw[first+1] != address:
		raw[first+2] |= uint64(model.Skid)
		return slices.Insert(raw, first, address)
	}
	return raw
}

// cutAtUser returns a raw stack without its user part, and the first address of that part if it has one.
func cutAtUser(raw []uint64) (kernelPart, first []uint64) {
	at := slices.Index(raw, markUser)
	if at < 0 {
		return raw, nil
	}
	if first = raw[at+1 : min(at+2, len(raw))]; len(first) > 0 && first[0] >= lowestMark {
		first = nil
	}
	return raw[:at], first
}

// appendLBR replaces the user part with the processor's own record of calls, in which each entry is from a call instruction.
func appendLBR(raw []uint64, s *sample, order cursor.Order, depth int) []uint64 {
	if len(s.branches) == 0 {
		return raw
	}
	raw, first := cutAtUser(raw)
	leaf := order.Uint64(s.branches[8:])
	if len(first) > 0 {
		leaf = first[0]
	}
	if s.isPrecise() && s.mode == modeUser { // the calls are as of that moment too
		leaf = s.ip
	}
	raw = append(raw, markUser, markFlagged, leaf, 0)
	for branch := range slices.Chunk(s.branches, branchSize) {
		raw = append(raw, markFlagged, order.Uint64(branch), 0)
	}
	if raw[0] = uint64(model.AsRecorded); len(s.branches)/branchSize >= depth {
		raw[0] = uint64(model.RecorderCut)
	}
	return raw
}

func (s *rawStacks) readDeferred(c *cursor.Cursor, tid int32) {
	value := c.U64()
	chain := c.Bytes(8 * uint64(c.Count(c.U64(), 8)))
	if s.deferred == nil {
		s.deferred = map[cookie]uint32{}
	}
	s.scratch, _ = appendChain(append(s.scratch[:0], uint64(model.AsRecorded), markUser), chain, c.Order())
	s.deferred[cookie{tid, value}] = s.Intern(s.scratch)
}

// joinDeferred completes the samples whose user part came. The others keep their kernel part.
func (s *rawStacks) joinDeferred(samples *model.Samples, kept budget.Budget) error {
	for _, waiting := range s.waiting {
		user, ok := s.deferred[waiting.cookie]
		if !ok { // without sample_id_all, the record does not name its thread
			user, ok = s.deferred[cookie{model.Unknown, waiting.value}]
		}
		if ok {
			sample := samples.At(waiting.index)
			kernelPart, _ := cutAtUser(s.At(uint32(sample.Stack)))
			s.scratch = append(append(s.scratch[:0], kernelPart...), s.At(user)[1:]...)
			if end := s.depths.end(s.At(user)[1:], waiting.maxStack); end.Cut() {
				s.scratch[0] = uint64(end)
			}
			if waiting.leaf != 0 {
				s.scratch = putFirst(s.scratch, waiting.leaf)
			}
			if sample.Stack = model.StackID(s.Intern(s.scratch)); int(sample.Stack) >= s.measured && s.size() > int64(kept) {
				return errBomb
			}
		}
	}
	return nil
}
