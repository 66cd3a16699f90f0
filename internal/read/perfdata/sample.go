package perfdata

import (
	"math/bits"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// Bits of sample_type.
const (
	fieldIP = 1 << iota
	fieldTID
	fieldTime
	fieldAddr
	fieldRead
	fieldCallchain
	fieldID
	fieldCPU
	fieldPeriod
	fieldStreamID
	fieldRaw
	fieldBranches
	fieldUserRegs
	fieldUserStack
	fieldWeight
	fieldDataSource
	fieldIdentifier
	fieldTransaction
	fieldIntrRegs
	fieldPhysicalAddr
	_ // AUX, which like the page sizes comes after everything that is used here
	fieldCgroup
	_
	_
	fieldWeightStruct
)

// Bits of read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// Bits of branch_sample_type.
const (
	branchCallStack = 1 << 11
	branchIndex     = 1 << 17
	branchCounters  = 1 << 19
)

const branchSize = 24

// Register ABIs. Any other bit means a layout that is not known.
const (
	abi32 = 1
	abi64 = 2
)

// A sample's slices point into its record.
type sample struct {
	event    *event
	mode     uint8
	ip       uint64
	pid, tid int32
	time     uint64
	cpu      int16
	period   uint64
	cgroup   uint64

	counters    []byte
	counterSize int
	counterIDAt int
	chain       []byte
	raw         []byte
	branches    []byte
	abi         uint64
	registers   []byte
	stack       []byte
}

func (s *sample) isPrecise() bool {
	return s.event.isPrecise() && s.event.fields&fieldIP != 0 && s.ip < lowestMark
}

// words returns the size of those of the eight-byte fields in which that are present.
func words(present, which uint64) uint64 { return 8 * uint64(bits.OnesCount64(present&which)) }

// idOffset returns where a sample has its event's id, which is the same for all events of a file. There must be an event.
func (t *eventTable) idOffset() (offset int, needed bool) {
	fields := t.list[0].fields
	if len(t.list) == 1 || fields&(fieldID|fieldIdentifier) == 0 {
		return 0, false
	}
	if fields&fieldIdentifier != 0 {
		return 0, true
	}
	return int(words(fields, fieldIP|fieldTID|fieldTime|fieldAddr)), true
}

func (t *eventTable) eventOfSample(body []byte) *event {
	if len(t.list) == 0 {
		return nil
	}
	offset, needed := t.idOffset()
	if !needed {
		return t.list[0]
	}
	if offset+8 > len(body) {
		return nil
	}
	return t.find(t.order.Uint64(body[offset:]))
}

// A layout is where the fields of fixed size, which come first, lie in an event's samples.
type layout struct{ ip, thread, time, cpu, period, size int }

func layoutOf(fields uint64) (l layout) {
	next := func(which uint64) (offset int) {
		offset = l.size
		l.size += int(words(fields, which))
		return offset
	}
	next(fieldIdentifier)
	l.ip, l.thread, l.time = next(fieldIP), next(fieldTID), next(fieldTime)
	next(fieldAddr | fieldID | fieldStreamID)
	l.cpu, l.period = next(fieldCPU), next(fieldPeriod)
	return l
}

// parseSample reports whether the fields up to the call chain are whole. Later ones are left empty if they are not.
func (t *eventTable) parseSample(rec *record, s *sample) bool {
	e := t.eventOfSample(rec.body)
	if e == nil || len(rec.body) < e.layout.size {
		return false
	}
	body, fields, order := rec.body, e.fields, t.order
	s.event, s.mode = e, uint8(rec.misc&modeMask)
	s.pid, s.tid, s.cpu, s.period = model.Unknown, model.Unknown, model.Unknown, 1
	if fields&fieldIP != 0 {
		s.ip = order.Uint64(body[e.layout.ip:])
	}
	if fields&fieldTID != 0 {
		s.pid, s.tid = int32(order.Uint32(body[e.layout.thread:])), int32(order.Uint32(body[e.layout.thread+4:]))
	}
	if fields&fieldTime != 0 {
		s.time = order.Uint64(body[e.layout.time:])
	}
	if fields&fieldCPU != 0 {
		s.cpu = int16(order.Uint32(body[e.layout.cpu:]))
	}
	if fields&fieldPeriod != 0 {
		s.period = order.Uint64(body[e.layout.period:])
	} else if e.flags&flagFrequency == 0 && e.period != 0 {
		s.period = e.period
	}
	const tail = fieldRaw | fieldBranches | fieldUserRegs | fieldCgroup
	c := cursor.New("sample", body[e.layout.size:], order)
	if fields&fieldRead != 0 {
		s.readCounters(&c)
	}
	if fields&fieldCallchain != 0 {
		s.chain = c.Bytes(8 * uint64(c.Count(c.U64(), 8)))
	}
	whole := c.Err() == nil
	if fields&tail != 0 {
		s.readTail(&c)
	}
	if s.raw != nil && e.isOffCPU() {
		return s.readOffCPU(order)
	}
	return whole
}

// readOffCPU reads what perf record --off-cpu, since 6.16, keeps in the raw field. The other fields are those of whoever ran last.
func (s *sample) readOffCPU(order cursor.Order) bool {
	c := cursor.New("wait", s.raw, order)
	s.pid, s.tid, s.period = int32(c.U32()), int32(c.U32()), c.U64()
	s.chain = c.Bytes(8 * uint64(c.Count(c.U64(), 8)))
	s.cgroup, s.mode, s.ip = c.U64(), modeUser, lowestMark
	return c.Err() == nil
}

func (s *sample) readCounters(c *cursor.Cursor) {
	format := s.event.readFormat
	times, size := words(format, readTimeEnabled|readTimeRunning), 8+words(format, readID|readLost)
	if format&readGroup == 0 {
		if counter := c.Bytes(times + size); format&readID != 0 {
			s.counters, s.counterSize, s.counterIDAt = counter, int(times+size), int(8+times)
		}
		return
	}
	count := c.Count(c.U64(), int(size))
	c.Skip(times)
	if counters := c.Bytes(uint64(count) * size); format&readID != 0 {
		s.counters, s.counterSize, s.counterIDAt = counters, int(size), 8
	}
}

func (s *sample) readTail(c *cursor.Cursor) {
	e := s.event
	if e.fields&fieldRaw != 0 {
		s.raw = c.Bytes(uint64(c.U32()))
	}
	if e.fields&fieldBranches != 0 {
		count := uint64(c.Count(c.U64(), branchSize))
		c.Skip(words(e.branchFields, branchIndex))
		s.branches = c.Bytes(count * branchSize)
		c.Skip(count * words(e.branchFields, branchCounters))
	}
	if e.fields&fieldUserRegs != 0 {
		if s.abi = c.U64(); s.abi > abi64 {
			return
		} else if s.abi != 0 {
			s.registers = c.Bytes(words(e.userRegs, e.userRegs))
		}
	}
	if e.fields&fieldUserStack != 0 {
		if room := c.Bytes(c.U64()); len(room) > 0 {
			s.stack = room[:min(c.U64(), uint64(len(room)))]
		}
	}
	if e.fields&fieldCgroup != 0 {
		c.Skip(words(e.fields, fieldWeight|fieldWeightStruct|fieldDataSource|fieldTransaction))
		if e.fields&fieldIntrRegs != 0 && c.U64() != 0 {
			c.Skip(words(e.intrRegs, e.intrRegs))
		}
		c.Skip(words(e.fields, fieldPhysicalAddr))
		s.cgroup = c.U64()
	}
}

// A stamp is what the kernel appends to records other than samples.
type stamp struct {
	time uint64 // a record without one counts from the latest sample before it
	tid  int32
	cpu  int16
}

func (t *eventTable) stamp(rec *record) stamp {
	at := stamp{tid: model.Unknown, cpu: model.Unknown}
	if len(t.list) == 0 {
		return at
	}
	e := t.list[0]
	if e.fields&fieldIdentifier != 0 && len(rec.body) >= 8 {
		if own := t.find(t.order.Uint64(rec.body[len(rec.body)-8:])); own != nil {
			e = own
		}
	}
	if t.latest != 0 {
		at.time = t.latest + 1
	}
	size := words(e.fields, fieldTID|fieldTime|fieldID|fieldStreamID|fieldCPU|fieldIdentifier)
	if e.flags&flagSampleIDAll == 0 || size > uint64(len(rec.body)) {
		return at
	}
	c := cursor.New("sample id", rec.body[uint64(len(rec.body))-size:], t.order)
	if e.fields&fieldTID != 0 {
		c.Skip(4)
		at.tid = int32(c.U32())
	}
	if e.fields&fieldTime != 0 {
		if own := c.U64(); own != ^uint64(0) {
			at.time = own
		}
	}
	if c.Skip(words(e.fields, fieldID|fieldStreamID)); e.fields&fieldCPU != 0 {
		at.cpu = int16(c.U32())
	}
	return at
}
