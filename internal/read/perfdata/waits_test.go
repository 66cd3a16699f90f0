package perfdata

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

func on(tid int32, time uint64) perftest.At {
	return perftest.At{PID: tid, TID: tid, Time: time, Chain: []uint64{perftest.User, 0x10}}
}

// wantWaits spells each wait as its thread, its kind, its start, waking and end, and its waker.
func wantWaits(t *testing.T, r *model.Recording, want ...string) {
	t.Helper()
	var got []string
	for i := range r.Samples.Len() {
		if w := r.Annotation(r.Samples.At(i)).OffCPU; w != nil {
			text := fmt.Sprintf("%d %v %d-%d-%d", r.Threads[r.Samples.At(i).Thread].TID, w.Kind, w.Start, w.Woken, w.End)
			if w.Waker.Interrupt {
				text += " by an interrupt"
			} else if w.Waker.Known {
				text += fmt.Sprint(" by ", r.Threads[w.Waker.Thread].TID)
			}
			got = append(got, text)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got waits %q, want %q", got, want)
	}
}

func TestWaitsOfAWholeSystem(t *testing.T) {
	f := perftest.Scheduled()
	f.Switch(on(8, 40), perftest.Uninterruptible, 7) // out of order, as from another processor's buffer
	f.Switch(on(7, 10), perftest.Sleeping, 8)
	f.Wake(on(8, 30), false, 7, "app")
	f.Wake(on(8, 35), false, 7, "app")
	f.Switch(on(7, 50), perftest.Preempted, 0)
	f.Wake(on(0, 55), true, 8, "app")
	f.Switch(on(0, 60), 0, 8)
	f.Switch(on(8, 70), perftest.Dead, 7)
	f.Switch(on(7, 80), perftest.Sleeping, 0)
	f.Switch(on(0, 3_000_080), 0, 8) // a new thread with the old one's id
	for _, data := range [][]byte{f.Bytes(), f.Piped()} {
		r := readBytes(t, data)
		wantWaits(t, r, "8 io 40-55-60 by an interrupt", "7 sleep 10-30-40 by 8", "7 cpu 50-70-70")
		wantWarning(t, r, "had not ended when the recording did are left out of off-cpu: 1, of at least 3 ms in all.")
	}
}

func switched(f *perftest.File, tid int32, time uint64, misc uint16) {
	f.Stamped(recordSwitch, misc, tid, time)
}

func TestWaitsOfOneProcess(t *testing.T) {
	f := perftest.Scheduled()
	for _, start := range []uint64{10, 50} {
		at := on(1, start) // perf runs in a container, where the thread has another id than in the tracepoint's fields
		f.Traced(0, at, 0, int32(700), int32(0), perftest.Sleeping)
	}
	r := readBytes(t, f.Bytes())
	wantWaits(t, r)
	wantWarning(t, r, "Waits whose end was not recorded are left out of off-cpu: 1")

	for _, start := range []uint64{10, 50} {
		switched(f, 1, start+1, miscSwitchOut)
		switched(f, 1, start+20, 0)
	}
	r = readBytes(t, f.Bytes())
	wantWaits(t, r, "1 sleep 10-30-30", "1 sleep 50-70-70")
	wantWarning(t, r, "")
}

func TestWaitsFromCountedSwitches(t *testing.T) {
	f := perftest.New()
	f.Events[0].Config = contextSwitches
	f.Sample(7, 10, 0x10)
	f.Sample(7, 40, 0x10)
	wantWaits(t, readBytes(t, f.Bytes()))

	switched(f, 7, 11, miscSwitchOut)
	switched(f, 7, 30, 0)
	switched(f, 7, 41, miscSwitchOut|miscPreempted)
	switched(f, 7, 45, 0)
	switched(f, 7, 60, miscSwitchOut) // at a frequency, not every switch is sampled
	switched(f, 7, 2_000_060, 0)
	r := readBytes(t, f.Bytes())
	wantWaits(t, r, "7 blocked 10-30-30", "7 cpu 40-45-45")
	wantWarning(t, r, "no stack, are left out of off-cpu: 1, of 2 ms in all.")
}

func TestAWaitAcrossLostRecordsIsLeftOut(t *testing.T) {
	f := perftest.Scheduled()
	f.Switch(on(7, 10), perftest.Sleeping, 8)
	f.Stamped(recordLost, 0, 8, 50, 1, 2)
	f.Switch(on(8, 60), perftest.Sleeping, 7)
	f.Switch(on(7, 70), perftest.Dead, 8)
	r := readBytes(t, f.Bytes())
	wantWaits(t, r, "8 sleep 60-70-70")
	wantWarning(t, r, "may have run meanwhile: 1, beside the 1")
}

func TestALossReachesBackToItsProcessorsLastRecord(t *testing.T) {
	got := findGaps([]transition{{time: 10, cpu: 0}, {time: 20, cpu: 1}, {time: 30, cpu: 1, kind: lost}, {time: 40, cpu: 1}, {time: 45, cpu: 0, kind: lost},
		{time: 50, cpu: 1}, {time: 60, cpu: 1, kind: lost}})
	if want := []gap{{10, 45}, {50, 60}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStatesOfOlderKernels(t *testing.T) {
	format := tracepoint{states: parseStates(`{ 1, "S"} , { 2, "D" }, { 16, "Z" }, { 64, "x" }, { 128, "K" }, { 1024, "N" }`)}
	for state, want := range map[uint64]model.WaitKind{
		0: model.WaitingForCPU, 4096: model.WaitingForCPU, 1: model.Sleeping, 130: model.WaitingForIO, 1026: model.Sleeping, 64: model.NotWaiting,
	} {
		if got := format.waitKind(state); got != want {
			t.Errorf("state %d: got %q, want %q", state, got, want)
		}
	}
}

func TestSummedWaitsAndCycles(t *testing.T) {
	f := perftest.New()
	f.Events = []perftest.Event{{Config: bpfOutput, Fields: perftest.Callchain}}
	f.Name(0, "offcpu-time")
	f.SampleAt(0, on(7, 1000), 400)
	f.SampleAt(0, on(7, noTime), 300)
	wantWaits(t, readBytes(t, f.Bytes()), "7 blocked 600-1000-1000", "7 blocked 0-300-300")

	// The first periods at a frequency are far too short.
	events, r := eventTable{list: []*event{{sampled: true, flags: flagFrequency, period: 1000}}}, model.Recording{}
	r.Events = make([]model.Event, 1)
	for _, period := range []int64{1, 4e6, 4e6} {
		r.Samples.Append(model.Sample{Weight: period})
	}
	if events.setCPUTimes(&r, []uint16{0}); r.Events[0].CPUTime != 0.25 {
		t.Errorf("a cycle takes %v ns", r.Events[0].CPUTime)
	}
}

var everyField = perftest.Format("all", 1, `""`, "int node;8;4;1", "u8 address[4];12;4;0", "const void * ptr;16;8;0", "char comm[TASK_COMM_LEN];24;8;0",
	"__data_loc char[] file;32;4;0", "__rel_loc u16[] ports;36;4;0", "long args[2];40;16;1", "u64 beyond;900;8;0")

func TestFields(t *testing.T) {
	for _, big := range []bool{false, true} {
		f := perftest.New()
		f.BigEndian, f.Events = big, []perftest.Event{{Tracepoint: true, Config: 1, Fields: perftest.Callchain | perftest.Raw}}
		f.Traced(0, on(7, 1), 0, int32(-1), [4]byte{10, 0, 0, 1}, ^uint64(0), []byte("app\x00junk"), uint32(5<<16|56), uint32(4<<16|24),
			[]int64{-2, 3}, "/etc", []uint16{80, 443})
		wantWarning(t, readBytes(t, f.Bytes()), "formats of the tracepoints are missing")

		f.SetFormats("test", everyField)
		r := readBytes(t, f.Bytes())
		payload, got := r.Annotation(r.Samples.At(0)).Payload, r.Events[0].Name
		for _, field := range payload.Tracepoint.Fields {
			if value, ok := payload.Value(&field); ok && field.Type == model.TextField {
				got += fmt.Sprintf(" %s=%q", field.Name, value)
			} else if ok {
				got += fmt.Sprintf(" %s=%s", field.Name, payload.AppendNumbers(nil, &field, value))
			}
		}
		if want := `test:all node=-1 address=10,0,0,1 ptr=18446744073709551615 comm="app" file="/etc" ports=80,443 args=-2,3`; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add(everyField, strings.Repeat("\x04\x00", 32))
	f.Fuzz(func(t *testing.T, text, data string) {
		_, format, _ := parseFormat("test", text, cursor.Little)
		payload := model.Payload{Tracepoint: format.Tracepoint, Data: data}
		for _, field := range format.Fields {
			if value, ok := payload.Value(&field); ok && len(payload.AppendNumbers(nil, &field, value)) > 5*len(data) {
				t.Errorf("%+v is longer than its payload", field)
			}
		}
	})
}
