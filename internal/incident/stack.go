package incident

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// certainPlaces leaves out guessed frames, which differ between two oopses of one fault, unless there are no others.
func certainPlaces(p *model.Profile, stack model.StackID) []model.LocationID {
	all := p.Stacks.Locations(stack)
	certain := slices.DeleteFunc(slices.Clone(all), func(id model.LocationID) bool {
		return p.Places[id].Flags&(model.Inexact|model.TailCall) != 0
	})
	if len(certain) == 0 {
		return all
	}
	return certain
}

// keyOf is the same for two stacks of the same calls, wherever their modules were loaded.
func keyOf(p *model.Profile, places []model.LocationID) string {
	var key strings.Builder
	for _, id := range places {
		for _, frame := range p.Places[id].Frames {
			fmt.Fprintf(&key, "%s:%d\n", p.Functions[frame.Function].Name, frame.Line)
		}
	}
	return key.String()
}

// reporting matches the functions that every crash, warning or wait passes through, and which so say nothing about one.
var reporting = regexp.MustCompile(`^_*(?:GI_+)?(?:` + strings.Join([]string{
	`abort|raise|gsignal|pthread_kill\w*|tgkill|kernel_vsyscall|assert_fail\w*|libc_message\w*|malloc_printerr|fortify_fail|stack_chk_fail|chk_fail`,
	`cxa_(?:re)?throw|std::terminate|cxxabiv1::__terminate|gnu_cxx::__verbose_terminate_handler|backtrace`,
	`(?:sanitizer|asan|ubsan|tsan|interceptor)(?:_|::).*`,
	`rust_panic|rust_begin_unwind|(?:core|std)::(?:panicking|backtrace\w*|sys\w*::backtrace)::.*|core::\w+::(?:unwrap|expect)_failed`,
	`runtime\.(?:gopanic|goPanic\w+|panic\w*|sigpanic|throw|fatal\w*|gopark|goparkunlock)|runtime/debug\.Stack`,
	`v?panic|dump_stack\w*|show_stack|dump_backtrace|machine_kexec|crash_kexec|crash_setup_regs|oops_end|die|warn\w*|report_bug`,
	`switch_to|context_switch|(?:io_)?schedule(?:_timeout|_preempt_disabled)?`,
}, "|") + `)(?:[.@].*)?$`)

// topFunction passes over a signal's handler, and over the functions that report.
func topFunction(p *model.Profile, places []model.LocationID) string {
	var names []string
	for _, id := range places {
		for _, frame := range p.Places[id].Frames {
			names = append(names, view.ShortName(&p.Functions[frame.Function]))
		}
	}
	handler := slices.IndexFunc(names, func(name string) bool { return name == "__restore_rt" || name == "__kernel_rt_sigreturn" })
	if handler+1 < len(names) {
		names = names[handler+1:]
	}
	if len(names) == 0 {
		return ""
	}
	if at := slices.IndexFunc(names, func(name string) bool { return name == "panic" || name == "vpanic" }); at > 0 {
		names = names[at:] // a kernel that has panicked and is dumped from outside waits in a loop
	}
	// A stripped libc has no names for the inner functions of abort, so the search is for the last that reports.
	top := 0
	for i := 0; i < len(names)-1 && i <= top+maxUnknownReporters; i++ {
		if reporting.MatchString(names[i]) && !slices.ContainsFunc(names[top:i], isNamed) {
			top = i + 1
		}
	}
	return names[top]
}

const maxUnknownReporters = 3

func isNamed(name string) bool { return !strings.Contains(name, "0x") }
