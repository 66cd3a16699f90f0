package perfdata

import (
	"context"
	"slices"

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
	markFlagged      = lowestMark     // the next two words are a user address and its model.Flags
	markLinkRegister = lowestMark + 1 // the next word is arm64's link register
)

const maxLBR = 32

var modeMarks = [modeMask + 1]uint64{
	modeKernel: markKernel, modeUser: markUser, modeHypervisor: markHypervisor,
	modeGuestKernel: markGuestKernel, modeGuestUser: markGuestUser,
}

// rawStacks holds stacks before they are placed. Each is its model.End and then a chain that starts with a marker.
type rawStacks struct {
	intern.Lists[uint64]
	scratch []uint64

	measured int // how many stacks are counted in bytes
	bytes    int64

	// A deferred chain's user part comes in a record of its own, which several samples may wait for.
	waiting  []waitingSample
	deferred map[cookie]uint32

	counts map[uint64]uint64 // the last value of each counter in a group
}

type cookie struct {
	tid   int32
	value uint64
}

type waitingSample struct {
	index int
	cookie
}

func (r *reader) addSample(ctx context.Context, rec *record) {
	var s sample
	if !r.parseSample(rec, &s) {
		r.unreadable++
		return
	}
	if s.event.fields&fieldTime == 0 {
		s.time = r.latest + 1
	} else {
		r.Timed = true
	}
	r.latest = s.time
	r.batches.newest = max(r.batches.newest, s.time)
	thread := r.threadOf(&s)
	first := r.Samples.Len()
	raw, waitsFor := r.rawStack(ctx, &s, r.threads.sampled[thread].process)
	stack := model.StackID(r.stacks.Intern(raw))
	row := model.Sample{Time: s.time, Weight: int64(s.period), Stack: stack, Thread: thread, Event: s.event.index, CPU: s.cpu}
	if s.counters == nil {
		s.event.sampled = true
		r.Samples.Append(row)
	} else {
		r.addGroup(&s, row)
	}
	if s.unwindable() {
		r.unwinder.note(rec.at, first, r.Samples.Len())
	}
	for i := first; waitsFor != 0 && i < r.Samples.Len(); i++ {
		r.stacks.waiting = append(r.stacks.waiting, waitingSample{i, cookie{s.tid, waitsFor}})
	}
	if s.event.isPlain() {
		r.addPlainSamples(rec, &s, row)
	}
}

// addGroup adds a sample for each counter that its group's leader read (perf record -e '{a,b}:S').
// Its weight is how far the counter rose.
func (r *reader) addGroup(s *sample, row model.Sample) {
	if r.stacks.counts == nil {
		r.stacks.counts = map[uint64]uint64{}
	}
	for counter := range slices.Chunk(s.counters, s.counterSize) {
		value, id := r.order.Uint64(counter), r.order.Uint64(counter[8:])
		last := r.stacks.counts[id]
		if e := r.events.find(id); e != nil && value != last {
			if value < last { // an inherited counter, which starts anew in each thread
				last = 0
			}
			r.stacks.counts[id], e.sampled = value, true
			row.Event, row.Weight = e.index, int64(value-last)
			r.Samples.Append(row)
		}
	}
}

// rawStack returns a sample's stack, which is valid until the next. If its user part is deferred, it also returns the cookie to wait for.
func (r *reader) rawStack(ctx context.Context, s *sample, process process) (raw []uint64, waitsFor uint64) {
	raw = r.stacks.scratch[:0]
	raw = append(raw, uint64(model.AsRecorded))
	own := modeMarks[s.mode]
	if own == 0 {
		own = markUser
	}
	// The chain lacks the sampled address if the event excludes that mode from chains.
	if len(s.chain) < 16 || r.order.Uint64(s.chain) != own {
		raw = append(raw, own)
		if s.event.fields&fieldIP != 0 && s.ip < lowestMark && (len(s.chain) < 8 || r.order.Uint64(s.chain) != s.ip) {
			raw = append(raw, s.ip)
		}
	}
	raw, waitsFor = appendChain(raw, s.chain, r.order)
	if len(s.chain)/8 > s.event.maxStack && countAddresses(raw) >= s.event.maxStack {
		raw[0] = uint64(model.RecorderCut)
	}
	switch {
	case s.event.branchFields&branchCallStack != 0 && s.event.fields&fieldBranches != 0:
		raw = r.appendLBR(raw, s)
	case s.unwindable():
		raw = r.appendUnwound(ctx, raw, s, process)
	case s.registers != nil && s.event.fields&fieldCallchain != 0:
		raw = r.appendLinkRegister(raw, s)
	}
	r.stacks.scratch = raw
	return raw, waitsFor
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

func countAddresses(raw []uint64) (n int) {
	for _, word := range raw[1:] {
		if word < lowestMark {
			n++
		}
	}
	return n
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
func (r *reader) appendLBR(raw []uint64, s *sample) []uint64 {
	if len(s.branches) == 0 {
		return raw
	}
	raw, first := cutAtUser(raw)
	leaf := r.order.Uint64(s.branches[8:])
	if len(first) > 0 {
		leaf = first[0]
	}
	raw = append(raw, markUser, markFlagged, leaf, 0)
	for branch := range slices.Chunk(s.branches, branchSize) {
		raw = append(raw, markFlagged, r.order.Uint64(branch), 0)
	}
	if raw[0] = uint64(model.AsRecorded); len(s.branches)/branchSize >= r.lbrDepth {
		raw[0] = uint64(model.RecorderCut)
	}
	return raw
}

func (r *reader) readDeferredChain(rec *record, c *cursor.Cursor) {
	value := c.U64()
	chain := c.Bytes(8 * uint64(c.Count(c.U64(), 8)))
	_, tid := r.stamp(rec)
	if r.stacks.deferred == nil {
		r.stacks.deferred = map[cookie]uint32{}
	}
	r.stacks.scratch, _ = appendChain(append(r.stacks.scratch[:0], uint64(model.AsRecorded), markUser), chain, r.order)
	r.stacks.deferred[cookie{tid, value}] = r.stacks.Intern(r.stacks.scratch)
}

// joinDeferred completes the samples whose user part came. The others keep their kernel part.
func (s *rawStacks) joinDeferred(samples *model.Samples, allowance int64) error {
	for _, waiting := range s.waiting {
		user, ok := s.deferred[waiting.cookie]
		if !ok { // without sample_id_all, the record does not name its thread
			user, ok = s.deferred[cookie{model.Unknown, waiting.value}]
		}
		if ok {
			sample := samples.At(waiting.index)
			kernelPart, _ := cutAtUser(s.At(uint32(sample.Stack)))
			s.scratch = append(append(s.scratch[:0], kernelPart...), s.At(user)[1:]...)
			if sample.Stack = model.StackID(s.Intern(s.scratch)); int(sample.Stack) >= s.measured && s.size() > allowance {
				return errBomb
			}
		}
	}
	return nil
}
