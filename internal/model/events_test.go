package model

import "testing"

func TestSameEvent(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"cpu-clock", "cpu-clock/freq=299/"}:              true,
		{"cycles:ppp", "cpu/cpu-cycles,period=1000/"}:     true,
		{"cycles:u", "cycles/call-graph=fp/u"}:            true,
		{"cycles", "cycles:u"}:                            false,
		{"cpu/event=0x3c/", "cpu/event=0xc0/"}:            false,
		{"cpu_core/cycles/", "cpu_atom/cycles/"}:          false,
		{"sched:sched_switch", "sched:sched_stat_iowait"}: false,
	} {
		if got := SameEvent(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %v", pair, got)
		}
	}
}
