package incident

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

func TestTheTopFunctionIsTheOneThatAskedForTheReport(t *testing.T) {
	for stack, want := range map[string]string{
		"pay main": "pay",
		"libc.so.6+0x8aeec raise abort check_order main":     "check_order",
		"backtrace on_signal __restore_rt pay main":          "pay",
		"machine_kexec __crash_kexec panic watchdog kthread": "watchdog",
		"delay_tsc panic watchdog kthread":                   "watchdog",
		"abort":                                              "abort",
	} {
		var p model.Profile
		var places []model.LocationID
		for i, name := range strings.Fields(stack) {
			p.Functions = append(p.Functions, model.Function{Symbol: name, Name: name})
			p.Places = append(p.Places, model.Place{Frames: []model.Frame{{Function: model.FunctionID(i)}}})
			places = append(places, model.LocationID(i))
		}
		if got := topFunction(&p, places); got != want {
			t.Errorf("%s: got %s, want %s", stack, got, want)
		}
	}
}
