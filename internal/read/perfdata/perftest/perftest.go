// Package perftest builds small perf.data files, so that a test's case can be read in the test itself.
package perftest

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math/bits"
	"slices"
)

// Markers in a call chain.
const (
	Kernel   uint64 = 1<<64 - 128
	User     uint64 = 1<<64 - 512
	Deferred uint64 = 1<<64 - 640
)

// Bits of sample_type beyond those that every event here has.
const (
	Read      = 1 << 4
	Callchain = 1 << 5
	Raw       = 1 << 10
	Branches  = 1 << 11
	UserRegs  = 1 << 12
	UserStack = 1 << 13
	Weight    = 1 << 14
	IntrRegs  = 1 << 18
	Cgroup    = 1 << 21

	common = 1<<16 | 1<<0 | 1<<1 | 1<<2 | 1<<8 // identifier, ip, tid, time, period
)

// Feature numbers.
const (
	Hostname  = 3
	Release   = 4
	Arch      = 6
	Directory = 24
)

// Flags of an event.
const (
	Inherit = 1 << 1
	Precise = 3 << 15
)

// An Event is a software event, or a tracepoint. Its id is its index plus one.
type Event struct {
	Tracepoint   bool
	Flags        uint64
	Config       uint64 // 0 is cpu-clock, 2 page-faults
	Fields       uint64
	ReadFormat   uint64
	BranchFields uint64
	UserRegs     uint64
	IntrRegs     uint64
	StackSize    uint32
	Monotonic    bool
}

// A File is a recording under construction.
type File struct {
	BigEndian bool
	AttrSize  int
	Events    []Event
	Features  map[int][]byte
	Records   []byte
}

// New returns a little-endian recording of cpu-clock with call chains.
func New() *File {
	return &File{AttrSize: 128, Events: []Event{{Fields: Callchain}}, Features: map[int][]byte{}}
}

// Encode lays values out in the file's byte order. An int takes 8 bytes, and a string is padded with NULs to a multiple of 8.
func (f *File) Encode(values ...any) (out []byte) {
	var order binary.ByteOrder = binary.LittleEndian
	if f.BigEndian {
		order = binary.BigEndian
	}
	for _, value := range values {
		switch v := value.(type) {
		case int:
			value = uint64(v)
		case string:
			value = append([]byte(v), make([]byte, 8-len(v)%8)...)
		}
		var err error
		if out, err = binary.Append(out, order, value); err != nil {
			panic(err)
		}
	}
	return out
}

// Record adds any record.
func (f *File) Record(kind uint32, misc uint16, values ...any) {
	body := f.Encode(values...)
	f.Records = append(f.Records, f.Encode(kind, misc, uint16(8+len(body)), body)...)
}

// Stamped adds a record that ends, as the kernel's do, with its thread and time.
func (f *File) Stamped(kind uint32, misc uint16, pid int32, time uint64, values ...any) {
	f.Record(kind, misc, append(values, pid, pid, time, 1)...)
}

// A Mapping is an MMAP2 record.
type Mapping struct {
	PID                 int32 // -1 for the kernel
	Time                uint64
	Start, Size, Offset uint64
	Path                string
	BuildID             string
	Inode, Generation   uint64
	Data                bool
}

// Map adds a mapping.
func (f *File) Map(m Mapping) {
	misc, identity := uint16(2), f.Encode(uint32(8), uint32(1), m.Inode, m.Generation)
	if m.PID == -1 {
		misc = 1
	}
	if m.Data {
		misc |= 1 << 13
	}
	if m.BuildID != "" {
		misc, identity = misc|1<<14, f.Encode(uint8(len(m.BuildID)/2), [3]byte{}, paddedID(m.BuildID))
	}
	f.Stamped(10, misc, m.PID, m.Time, m.PID, m.PID, m.Start, m.Size, m.Offset, identity, 0, m.Path)
}

// Library maps the code of an elftest.Library at an address, so that its function at 0x1000 starts there.
func (f *File) Library(pid int32, time, address uint64, path, buildID string) {
	f.Map(Mapping{PID: pid, Time: time, Start: address, Size: 0x10000, Offset: 0x1000, Path: path, BuildID: buildID})
}

// MapKernel maps the kernel from its anchor, "_text" or "_stext".
func (f *File) MapKernel(anchor string, address, size uint64, buildID string) {
	f.Map(Mapping{PID: -1, Start: address, Size: size, Offset: address, Path: "[kernel.kallsyms]" + anchor, BuildID: buildID})
}

// Comm names a process.
func (f *File) Comm(pid int32, time uint64, name string) { f.Stamped(3, 0, pid, time, pid, pid, name) }

// Exec replaces a process's program.
func (f *File) Exec(pid int32, time uint64, name string) {
	f.Stamped(3, 1<<13, pid, time, pid, pid, name)
}

// Fork starts a process.
func (f *File) Fork(pid, parent int32, time uint64) {
	f.Stamped(7, 0, parent, time, pid, parent, pid, parent, time)
}

// Sample adds a sample of the first event. A chain that does not start with a marker is in user space.
func (f *File) Sample(pid int32, time uint64, chain ...uint64) {
	if chain[0] != Kernel && chain[0] != User {
		chain = append([]uint64{User}, chain...)
	}
	f.SampleOf(0, pid, time, chain[1], len(chain), chain)
}

// SampleOf adds a sample of weight 1 whose fields after the period are given.
func (f *File) SampleOf(event int, pid int32, time, ip uint64, rest ...any) {
	mode := uint16(2)
	if ip>>63 != 0 {
		mode = 1
	}
	f.Record(9, mode, append([]any{event + 1, ip, pid, pid, time, 1}, rest...)...)
}

// Name names an event.
func (f *File) Name(event int, name string) { f.Record(78, 0, 2, event+1, name) }

// SetText sets a feature that is one string.
func (f *File) SetText(feature int, text string) {
	padded := f.Encode(text)
	f.Features[feature] = f.Encode(uint32(len(padded)), padded)
}

// ListBuildID adds a line to the table of build-ids, padded to 20 bytes as perf before 5.11 does.
func (f *File) ListBuildID(path, id string, inKernel bool) {
	mode := uint16(2)
	if inKernel {
		mode = 1
	}
	body := f.Encode(int32(-1), paddedID(id), uint32(0), path)
	f.Features[2] = append(f.Features[2], f.Encode(uint32(0), mode, uint16(8+len(body)), body)...)
}

func paddedID(id string) (padded [20]byte) {
	if _, err := hex.Decode(padded[:], []byte(id)); err != nil {
		panic(err)
	}
	return padded
}

func (f *File) attr(e Event) []byte {
	kind, flags := uint32(1), e.Flags|1<<18
	if e.Tracepoint {
		kind = 2
	}
	if e.Monotonic {
		flags |= 1 << 25
	}
	if f.BigEndian {
		flags = bits.Reverse64(flags)
	}
	attr := f.Encode(kind, uint32(f.AttrSize), e.Config, 1, e.Fields|common, e.ReadFormat, flags, [24]byte{},
		e.BranchFields, e.UserRegs, e.StackSize, uint32(1), e.IntrRegs, [128]byte{})
	return attr[:f.AttrSize]
}

const magic = 0x32454c4946524550

// Bytes returns the recording as perf writes it to a file.
func (f *File) Bytes() []byte {
	const headerSize = 104
	var ids, attrs, table, features []byte
	for i, e := range f.Events {
		attrs = append(attrs, f.Encode(f.attr(e), headerSize+len(ids), 8)...)
		ids = append(ids, f.Encode(i+1)...)
	}
	data := headerSize + len(ids) + len(attrs)
	var bitmap [4]uint64
	for _, feature := range slices.Sorted(maps.Keys(f.Features)) {
		bitmap[feature/64] |= 1 << (feature % 64)
		table = append(table, f.Encode(data+len(f.Records)+16*len(f.Features)+len(features), len(f.Features[feature]))...)
		features = append(features, f.Features[feature]...)
	}
	return f.Encode(magic, headerSize, f.AttrSize+16, headerSize+len(ids), len(attrs), data, len(f.Records), 0, 0, bitmap,
		ids, attrs, f.Records, table, features)
}

// Piped returns the recording as perf writes it to a pipe.
func (f *File) Piped() []byte {
	head := File{BigEndian: f.BigEndian}
	for i, e := range f.Events {
		head.Record(64, 0, f.attr(e), i+1)
	}
	for _, feature := range slices.Sorted(maps.Keys(f.Features)) {
		if data := f.Features[feature]; feature == tracingFeature {
			data = append(slices.Clip(data), make([]byte, -len(data)&7)...)
			head.Record(66, 0, uint32(len(data)), uint32(0))
			head.Records = append(head.Records, data...)
		} else {
			head.Record(80, 0, feature, data)
		}
	}
	head.Record(80, 0, 32)
	return f.Encode(magic, 16, head.Records, f.Records)
}
