package dump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// Cause returns why the dump was made. Its Summary is empty if nothing says.
func (d *Dump) Cause() model.Cause {
	if d.Crashed >= 0 && d.Thread(d.Crashed).Cause.Summary != "" {
		return d.Thread(d.Crashed).Cause
	}
	return model.Cause{Summary: d.Profile.Facts.Crash}
}

// reporters are the functions through which a program or a kernel says that it cannot go on.
var reporters = strings.Fields(`abort assert_fail assert_perror_fail chk_fail cxa_rethrow cxa_throw stack_chk_fail malloc_printerr
	raise panic vpanic nmi_panic crash_kexec`)

// dying are the functions through which a kernel handles a fault of its own.
var dying = strings.Fields(`oops_end die die_addr die_kernel_fault`)

// searched is how many calls from the leaf can be those that report a crash.
const searched = 64

// Site returns the call in which a thread stopped or a kernel faulted, and the innermost of the user's own code,
// which is where to start reading. They may be the same, and are missing if the stack is empty.
func (d *Dump) Site(sample int) (stopped, own Entry, ok bool) {
	entries := slices.DeleteFunc(d.Entries(d.Profile.Samples.At(sample).Stack, 0), func(e Entry) bool { return e.Folded > 0 })
	if len(entries) == 0 {
		return Entry{}, Entry{}, false
	}
	start, near := 0, entries[:min(len(entries), searched)]
	for n, e := range near {
		if d.isOneOf(e, reporters) && d.Thread(sample).Cause.Instruction == "" && n+1 < len(entries) {
			start = n + 1
		}
	}
	if d.IsKernel() {
		if died := slices.IndexFunc(near, func(e Entry) bool { return d.isOneOf(e, dying) }); died >= 0 {
			interrupted := func(e Entry) bool { return d.Profile.Places[e.Place].Flags&(model.Return|model.TailCall) == 0 }
			if n := slices.IndexFunc(entries[died:], interrupted); n > 0 {
				start = died + n
			}
		}
		return entries[start], entries[start], true
	}
	if n := slices.IndexFunc(entries[start:], func(e Entry) bool { return !d.IsSystem(e.Place, e.Call) }); n >= 0 {
		start += n
	}
	return entries[0], entries[start], true
}

func (d *Dump) isOneOf(e Entry, names []string) bool {
	return slices.Contains(names, publicName(d.Profile.Functions[e.Function].Symbol))
}

// DeadlockText announces a cycle of threads.
func (d *Dump) DeadlockText(cycle []int) string {
	ids := make([]string, len(cycle))
	for i, sample := range cycle {
		ids[i] = fmt.Sprint(d.Thread(sample).TID)
	}
	if last := len(ids) - 1; last > 0 {
		return fmt.Sprintf("Deadlock: threads %s and %s wait for each other", strings.Join(ids[:last], ", "), ids[last])
	}
	return fmt.Sprintf("Deadlock: thread %s waits for a mutex that it holds itself", ids[0])
}
