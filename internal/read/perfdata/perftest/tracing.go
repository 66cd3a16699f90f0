package perftest

import (
	"fmt"
	"strings"
)

const tracingFeature = 1

// Format returns a tracepoint's format as the kernel gives it. Each field is like "pid_t pid;8;4;1", with its offset, size and sign.
func Format(name string, id int, printFormat string, fields ...string) string {
	text := fmt.Sprintf("name: %s\nID: %d\nformat:\n", name, id)
	for _, field := range append([]string{"unsigned short common_type;0;2;0", "unsigned char common_flags;2;1;0", "int common_pid;4;4;1"}, fields...) {
		parts := strings.Split(field, ";")
		text += fmt.Sprintf("\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n", parts[0], parts[1], parts[2], parts[3])
	}
	return text + "\nprint fmt: " + printFormat + "\n"
}

// SetFormats gives the file the formats of one system's tracepoints.
func (f *File) SetFormats(system string, formats ...string) {
	data := f.Encode([]byte("\x17\x08\x44tracing0.6\x00"), [6]byte{}, []byte("header_page\x00"), 0, []byte("header_event\x00"), 0,
		uint32(0), uint32(1), []byte(system+"\x00"), uint32(len(formats)))
	for _, format := range formats {
		data = f.Encode(data, len(format), []byte(format))
	}
	f.Features[tracingFeature] = data
}

// Traced adds a tracepoint's sample, with the values of the fields that follow the common ones.
func (f *File) Traced(event int, at At, flags uint8, values ...any) {
	raw := f.Encode(append([]any{uint16(0), flags, uint8(0), at.TID}, values...)...)
	raw = append(raw, make([]byte, (12-len(raw)%8)%8)...)
	f.SampleAt(event, at, 1, uint32(len(raw)), raw)
}

// An At is where a sample is taken. Its chain starts with a marker.
type At struct {
	PID, TID int32
	Time     uint64
	Chain    []uint64
}

// SampleAt adds a sample whose fields after the call chain are given.
func (f *File) SampleAt(event int, at At, period int, rest ...any) {
	mode := uint16(2)
	if at.Chain[0] == Kernel {
		mode = 1
	}
	f.Record(9, mode, append([]any{event + 1, at.Chain[1], at.PID, at.TID, at.Time, period, len(at.Chain), at.Chain}, rest...)...)
}

// The events of Scheduled.
const (
	switchEvent = iota
	wakingEvent
	clockEvent
)

// A task's states since Linux 4.14.
const (
	Sleeping        = 1
	Uninterruptible = 2
	Dead            = 0x10
	Preempted       = 0x100
)

// Scheduled returns a recording of sched_switch, sched_waking and cpu-clock.
func Scheduled() *File {
	f := New()
	f.Events = []Event{{Tracepoint: true, Config: 1, Fields: Callchain | Raw}, {Tracepoint: true, Config: 2, Fields: Callchain | Raw}, {Fields: Callchain}}
	f.SetFormats("sched",
		Format("sched_switch", 1, `__print_flags(REC->prev_state, "|", { 0x01, "S" }, { 0x02, "D" }, { 0x10, "X" }, { 0x80, "I" })`,
			"pid_t prev_pid;8;4;1", "pid_t next_pid;12;4;1", "long prev_state;16;8;1"),
		Format("sched_waking", 2, `""`, "pid_t pid;8;4;1", "int prio;12;4;1", "char comm[8];16;8;0"))
	return f
}

// Switch has a thread of Scheduled leave its processor to the next.
func (f *File) Switch(at At, state int, next int32) {
	f.Traced(switchEvent, at, 0, at.TID, next, state)
}

// Wake has a thread of Scheduled, or an interrupt that stopped it, wake another.
func (f *File) Wake(at At, interrupt bool, woken int32, comm string) {
	var flags uint8
	if interrupt {
		flags = 8
	}
	f.Traced(wakingEvent, at, flags, woken, int32(120), comm)
}

// Stalls returns the files of a program whose threads wait in every way, by name.
//
//	ms       shop 7                              writer 8
//	0-300    sleeps in take_lock                 computes, then wakes shop in release_lock
//	300-310  waits for a processor
//	310-400  computes                            waits for I/O in flush
//	400-450  is preempted in compute
//	500-510                                      waits for a processor, woken by an interrupt
//	510-     sleeps to the end
func Stalls() map[string][]byte {
	const ms, start, code, kernel = 1_000_000, 5_000_000_000, 0x7f0000000000, 0xffffffff81000000
	addresses, perfMap, kallsyms := map[string]uint64{}, "", ""
	for i, name := range []string{"main", "take_lock", "release_lock", "flush", "compute"} {
		addresses[name] = code + 0x100*uint64(i)
		perfMap += fmt.Sprintf("%x 100 %s\n", addresses[name], name)
	}
	for i, name := range []string{"_text", "schedule", "try_to_wake_up", "asm_common_interrupt", "_etext"} {
		addresses[name] = kernel + 0x100*uint64(i)
		kallsyms += fmt.Sprintf("%x T %s\n", addresses[name], name)
	}
	at := func(tid int32, time uint64, inKernel, function string) At {
		var chain []uint64
		for name := range strings.FieldsSeq(inKernel) {
			chain = append(chain, addresses[name]+8)
		}
		if chain != nil {
			chain = append([]uint64{Kernel}, chain...)
		}
		return At{7, tid, start + time*ms, append(chain, User, addresses[function]+8, addresses["main"]+8)}
	}
	f := Scheduled()
	f.MapKernel("_text", kernel, 0x400, "")
	f.Map(Mapping{PID: 7, Start: code, Size: 0x1000, Path: "//anon"})
	f.Comm(7, 0, "shop")
	f.Stamped(3, 0, 7, 0, int32(7), int32(8), "writer")
	f.Switch(at(7, 0, "schedule", "take_lock"), Sleeping, 8)
	f.SampleAt(clockEvent, at(8, 300, "", "compute"), 300*ms)
	f.Wake(at(8, 300, "try_to_wake_up", "release_lock"), false, 7, "shop")
	f.Switch(at(8, 310, "schedule", "flush"), Uninterruptible, 7)
	f.SampleAt(clockEvent, at(7, 400, "", "compute"), 90*ms)
	f.Switch(at(7, 400, "schedule", "compute"), Preempted, 9)
	f.Switch(at(9, 450, "schedule", "main"), Dead, 7)
	f.SampleAt(clockEvent, at(7, 500, "", "compute"), 50*ms)
	f.Wake(at(7, 500, "try_to_wake_up asm_common_interrupt", "compute"), true, 8, "writer")
	f.Switch(at(7, 510, "schedule", "take_lock"), Sleeping, 8)
	return map[string][]byte{"perf.data": f.Bytes(), "perf-7.map": []byte(perfMap), "kallsyms": []byte(kallsyms)}
}
