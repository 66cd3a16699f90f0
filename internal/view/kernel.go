package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/symdrop/symdrop/internal/model"
)

// A KernelFact is one row of what a dump says about its kernel.
type KernelFact struct {
	Label, Text string
	Line        int32 // the line of the log that it quotes, from 1, or 0
}

// KernelFacts returns the condition of a dumped kernel in words, without what could not be read.
func KernelFacts(p *model.Profile) (facts []KernelFact) {
	state := p.KernelState
	if state == nil {
		return nil
	}
	add := func(label, text string) {
		if text != "" {
			facts = append(facts, KernelFact{Label: label, Text: text})
		}
	}
	add("Task", crashedTask(p))
	add("Release", p.Facts.KernelRelease)
	if state.Uptime > 0 {
		add("Uptime", roughDuration(state.Uptime))
	}
	if state.HasTaint {
		add("Taint", taintWords(state.Taint))
	}
	add("Memory", memoryWords(state))
	if state.HasTasks {
		add("Tasks", countTasks(p))
	}
	return append(facts, logReports(p)...)
}

func crashedTask(p *model.Profile) string {
	for i := range p.Samples.Len() {
		sample := p.Samples.At(i)
		if t := &p.Threads[sample.Thread]; t.Cause.Summary != "" && t.Comm != "" {
			return fmt.Sprintf("%s (%d) on CPU %d", t.Comm, t.TID, sample.CPU)
		}
	}
	return ""
}

// taints has the meaning of each bit.
var taints = [len(model.TaintLetters)]string{
	"proprietary module", "module loaded by force", "out of specification", "module unloaded by force",
	"machine check", "bad page", "set by the user", "oops", "ACPI table overridden", "warning",
	"staging driver", "firmware workaround", "out-of-tree module", "unsigned module", "soft lockup",
	"live patch", "set by the distribution", "randomized structures", "test module", "fwctl debug write",
}

func taintWords(mask uint64) string {
	var words []string
	for bit := range 64 {
		switch {
		case mask>>bit&1 == 0:
		case bit < len(taints):
			words = append(words, fmt.Sprintf("%c (%s)", model.TaintLetters[bit], taints[bit]))
		default:
			words = append(words, fmt.Sprintf("bit %d", bit))
		}
	}
	return cmp.Or(strings.Join(words, ", "), "not tainted")
}

func memoryWords(s *model.KernelState) string {
	if s.MemoryTotal == 0 || s.MemoryFree > s.MemoryTotal {
		return ""
	}
	size := func(bytes uint64) string {
		if bytes < 10<<30 {
			return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20)
		}
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	used := fmt.Sprintf("%s of %s in use", size(s.MemoryTotal-s.MemoryFree), size(s.MemoryTotal))
	if s.MemoryCached > 0 {
		used += fmt.Sprintf(" (%s of it page cache)", size(s.MemoryCached))
	}
	return fmt.Sprintf("%s, %s free", used, size(s.MemoryFree))
}

// taskStates is in the order in which they are counted.
var taskStates = []struct{ letter, word string }{
	{model.Blocked, "blocked"}, {"R", "runnable"}, {"S", "sleeping"}, {"I", "idle"},
	{"T", "stopped"}, {"t", "traced"}, {"Z", "zombie"}, {"X", "dead"}, {"P", "parked"},
}

func countTasks(p *model.Profile) string {
	counts, total := map[string]int{}, 0
	for i := range p.Samples.Len() {
		if t := &p.Threads[p.Samples.At(i).Thread]; t.TID > 0 {
			counts[t.Task.State]++
			total++
		}
	}
	var parts []string
	for _, state := range taskStates {
		if count := counts[state.letter]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s (%s)", count, state.word, state.letter))
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%d: %s", total, strings.Join(parts, ", ")), ": ")
}

// TaskState returns words such as "blocked (D), off the CPU for 2 min 3 s", or "" for what is no kernel's task.
func TaskState(t model.Task) string {
	words := t.State
	for _, state := range taskStates {
		if state.letter == t.State {
			words = fmt.Sprintf("%s (%s)", state.word, state.letter)
		}
	}
	if words != "" && t.OffCPU > 0 {
		words += ", off the CPU for " + roughDuration(t.OffCPU)
	}
	return words
}

// roughDuration gives a time in its two largest units.
func roughDuration(nanoseconds int64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(nanoseconds); {
	case d >= day:
		return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d >= time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
}

// logReports quotes the last report of each kind, unless that is the cause of the crash, which is shown already.
func logReports(p *model.Profile) (facts []KernelFact) {
	for _, kind := range []model.ReportKind{model.Panic, model.Oops, model.Lockup, model.HungTask, model.OutOfMemory} {
		fact, count := KernelFact{Label: strings.ToUpper(string(kind[:1])) + string(kind[1:])}, 0
		for _, report := range p.KernelState.Reports {
			if report.Kind == kind && report.Line > 0 && int(report.Line) <= len(p.Text) {
				fact.Text, fact.Line = p.Text[report.Line-1], report.Line
				count++
			}
		}
		if count > 1 {
			fact.Text += fmt.Sprintf(" (the last of %d)", count)
		}
		if count > 0 && (p.Facts.Crash == "" || !strings.HasSuffix(fact.Text, p.Facts.Crash)) {
			facts = append(facts, fact)
		}
	}
	return facts
}
