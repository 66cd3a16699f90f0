package perfdata

import (
	"encoding/binary"
	"unsafe"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// isPlain reports whether an event's samples have a thread, a time and a call chain, and nothing else that adds to them.
func (e *event) isPlain() bool {
	const needed, others = fieldTID | fieldTime | fieldCallchain, fieldRead | fieldRaw | fieldBranches | fieldUserRegs | fieldCgroup
	return e.fields&(needed|others) == needed && !e.isPrecise() && !e.isOffCPU() && !e.countsSwitches()
}

// addPlainSamples is a short cut through the samples of perf record -g that follow one of the same event.
// It stops at the first record about which anything is unusual, and leaves that to add.
// Without it, 1.7 million such samples take about 15% more processor time to become folded stacks.
func (t *sampleTable) addPlainSamples(rec *record, s *sample, row model.Sample) {
	e, words := s.event, wordsOf(rec.following, t.events.order)
	var id uint64
	idAt, hasID := t.events.idOffset()
	if hasID {
		id = t.events.order.Uint64(rec.body[idAt:])
	}
	// A record's first word is its header.
	threadAt, timeAt, chainAt := 1+e.layout.thread/8, 1+e.layout.time/8, 1+e.layout.size/8
	for len(words) > 0 {
		header := words[0]
		size := int(header >> 48)
		if uint32(header) != recordSample || size%8 != 0 || size/8 > len(words) || size/8 <= max(chainAt, 1+idAt/8) {
			return
		}
		own := words[:size/8]
		raw := plainChain(own[chainAt:], modeMarks[header>>32&modeMask], e.maxStack)
		if raw == nil || hasID && own[1+idAt/8] != id {
			return
		}
		if pid, tid := int32(own[threadAt]), int32(own[threadAt]>>32); pid != s.pid || tid != s.tid {
			s.pid, s.tid = pid, tid
			row.Thread = t.threads.of(s)
		}
		if e.fields&fieldCPU != 0 {
			row.CPU = int16(own[1+e.layout.cpu/8])
		}
		if e.fields&fieldPeriod != 0 {
			row.Weight = int64(own[1+e.layout.period/8])
		}
		raw[0] = uint64(model.AsRecorded)
		row.Time, row.Stack = own[timeAt], model.StackID(t.stacks.Intern(raw))
		t.recording.Samples.Append(row)
		t.noteTime(row.Time)
		words, rec.following = words[len(own):], rec.following[size:]
		rec.taken++
	}
}

// plainChain returns a chain's count and addresses, or nil unless those make a raw stack as they are.
func plainChain(words []uint64, ownMark uint64, maxStack int) []uint64 {
	count := words[0]
	if count < 2 || count >= uint64(len(words)) || count > uint64(maxStack) || words[1] != ownMark || ownMark == 0 {
		return nil
	}
	var highest uint64
	for _, word := range words[2 : count+1] {
		if word == markUser {
			word = 0
		}
		highest = max(highest, word)
	}
	if highest >= lowestMark {
		return nil
	}
	return words[:count+1]
}

// wordsOf returns the same memory as words, or nil if this processor cannot read it so.
func wordsOf(data []byte, order cursor.Order) []uint64 {
	start := unsafe.Pointer(unsafe.SliceData(data))
	if len(data) < 8 || uintptr(start)%8 != 0 || order != cursor.Little || binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil
	}
	return unsafe.Slice((*uint64)(start), len(data)/8)
}
