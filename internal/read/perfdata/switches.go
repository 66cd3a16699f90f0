package perfdata

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A switchLog gathers what the recording says about threads leaving and getting processors, for findWaits.
type switchLog struct {
	events      *eventTable
	transitions []transition

	source  *event // whose samples have the stacks on which threads leave
	checked int    // how many events were looked at to choose it
	skips   bool   // it does not sample every switch
	records bool   // there are records of perf record --switch-events
}

// A transition is one thing that the scheduler did, or that bears on it.
type transition struct {
	time   uint64
	sample int32 // its index, if it was one
	tid    int32 // in perf's namespace, as samples and records have it
	// Tracepoint fields have the ids of the outermost namespace.
	subject, next int32
	cpu           int16
	kind          transitionKind
	wait          model.WaitKind
}

type transitionKind uint8

const (
	tracedSwitch  transitionKind = iota // sched_switch: subject leaves, and next comes
	countedSwitch                       // a sample of context-switches: tid leaves
	switchedOut                         // the records of --switch-events
	switchedIn
	wokenByThread // sched_waking
	wokenByInterrupt
	wokenUnseen // sched_wakeup, which may run on another processor than the waker's
	forked
	exited
	lost
)

const (
	miscSwitchOut = 1 << 13
	miscPreempted = 1 << 14
)

func (e *event) isTracepoint(name string) bool {
	return e.tracepoint != nil && e.tracepoint.name == name && e.fields&fieldRaw != 0
}

// isOn reports whether the recording has an event that can give waits their stacks.
func (l *switchLog) isOn() bool {
	if list := l.events.list; l.checked != len(list)+len(l.events.tracepoints) && len(l.transitions) == 0 {
		const needed = fieldTID | fieldTime
		l.checked = len(list) + len(l.events.tracepoints)
		at := slices.IndexFunc(list, func(e *event) bool { return e.isTracepoint("sched:sched_switch") })
		if at < 0 {
			at = slices.IndexFunc(list, (*event).countsSwitches)
		}
		if at >= 0 && list[at].fields&needed == needed {
			l.source = list[at]
		}
	}
	return l.source != nil
}

func (e *event) countsSwitches() bool { return e.kind == softwareEvent && e.config == contextSwitches }

// addSample notes a sample that has become the recording's of an index.
func (l *switchLog) addSample(s *sample, index int) {
	if !l.isOn() {
		return
	}
	t := transition{time: s.time, sample: int32(index), tid: s.tid, cpu: s.cpu}
	switch e := s.event; {
	case e == l.source && e.tracepoint == nil:
		t.kind, t.wait = countedSwitch, model.Suspended
	case e == l.source:
		payload := model.Payload{Tracepoint: e.tracepoint.Tracepoint, Data: string(s.raw)}
		previous, hasPrevious := payload.Number(e.tracepoint.Field("prev_pid"))
		next, hasNext := payload.Number(e.tracepoint.Field("next_pid"))
		state, hasState := payload.Number(e.tracepoint.Field("prev_state"))
		if t.kind = lost; hasPrevious && hasNext && hasState {
			t.kind, t.subject, t.next, t.wait = tracedSwitch, int32(previous), int32(next), e.tracepoint.waitKind(state)
		}
		l.skips = l.skips || s.period > 1
	case e.isTracepoint("sched:sched_waking"), e.isTracepoint("sched:sched_wakeup"):
		const inInterrupt = 0x08 | 0x10 | 0x40 // hard, soft or non-maskable
		payload := model.Payload{Tracepoint: e.tracepoint.Tracepoint, Data: string(s.raw)}
		woken, _ := payload.Number(e.tracepoint.Field("pid"))
		flags, _ := payload.Number(e.tracepoint.flags)
		if t.kind, t.subject = wokenByThread, int32(woken); e.isTracepoint("sched:sched_wakeup") {
			t.kind = wokenUnseen
		} else if flags&inInterrupt != 0 {
			t.kind = wokenByInterrupt
		}
	default:
		return
	}
	l.transitions = append(l.transitions, t)
}

// addSwitch notes a record of --switch-events. Where it covers whole processors, each switch has one for either thread.
func (l *switchLog) addSwitch(misc uint16, at stamp) {
	if !l.isOn() || at.tid == model.Unknown {
		return
	}
	t := transition{time: at.time, tid: at.tid, cpu: at.cpu, kind: switchedIn}
	if misc&miscSwitchOut != 0 {
		if t.kind, t.wait = switchedOut, model.Suspended; misc&miscPreempted != 0 {
			t.wait = model.WaitingForCPU
		}
	}
	l.transitions, l.records = append(l.transitions, t), true
}

// add notes that a thread began or ended, or that records were lost.
func (l *switchLog) add(kind transitionKind, tid int32, at stamp) {
	if l.isOn() {
		l.transitions = append(l.transitions, transition{time: at.time, tid: tid, cpu: at.cpu, kind: kind})
	}
}
