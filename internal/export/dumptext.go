package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/dump"
)

// A summary has this many groups of threads, and of each this many threads and calls.
const (
	summaryGroups  = 5
	summaryMembers = 5
	summaryCalls   = 30
)

// A dumpWriter writes a dump's cause and threads for people to read.
type dumpWriter struct {
	*dump.Dump
	out *output
	r   request
}

// WriteStack writes the entry that the text format has for one sample of a dump, without variables.
func WriteStack(ctx context.Context, w io.Writer, job Job, sample int) error {
	selection, err := view.Filter(ctx, job.Profile, job.Query)
	if err != nil {
		return err
	}
	d, err := dump.New(ctx, selection)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(d.Groups, func(g dump.Group) bool { return slices.Contains(g.Samples, sample) })
	if at < 0 {
		return fmt.Errorf("no stack %d passes the filters", sample)
	}
	out := newOutput(ctx, w)
	defer out.writing.Close()
	if err := (dumpWriter{d, out, request{Selection: selection, job: job}}).group(ctx, d.Groups[at]); err != nil {
		return err
	}
	return out.flush()
}

// writeDump writes all but a kernel's log.
func writeDump(ctx context.Context, out *output, r request) error {
	d, err := dump.New(ctx, r.Selection)
	if err != nil {
		return err
	}
	w := dumpWriter{d, out, r}
	w.cause(ctx)
	shown := w.shownGroups()
	for _, g := range shown {
		if err := w.group(ctx, g); err != nil {
			return err
		}
		w.line("")
	}
	switch left := len(d.Groups) - len(shown); {
	case left > 0 && r.job.Summary:
		w.line("There are %s, of which this summary leaves out %s.\n", d.Count(), plural(left, "group"))
	case left > 0:
		w.line("The tasks that are neither on a CPU nor blocked are listed with --tasks.\n")
	}
	summary, err := view.Summarize(ctx, r.Selection)
	if err == nil && len(lacking(r.Profile, summary)) > 0 {
		writeGaps(out, r.Selection, &view.Summary{Named: summary.Named, Modules: summary.Modules}, topModules)
		w.line("")
	}
	return err
}

// line writes a line, in which the strings among the arguments may be the user's.
func (w dumpWriter) line(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = escape.Terminal(text)
		}
	}
	w.out.printf(format+"\n", args...)
}

func (w dumpWriter) shownGroups() []dump.Group {
	groups := slices.Clone(w.Groups)
	if w.r.job.Summary {
		matter := max(sort.Search(len(groups), func(i int) bool { return groups[i].Status > dump.Blocked }), 1)
		return groups[:min(len(groups), matter, summaryGroups)]
	}
	if w.Profile.HasTasks() && !w.r.job.Tasks && len(w.Query.PIDs)+len(w.Query.TIDs) == 0 {
		groups = slices.DeleteFunc(groups, func(g dump.Group) bool { return g.Status > dump.Blocked && !w.OnCPU(g.Samples[0]) })
	}
	return groups
}

func (w dumpWriter) cause(ctx context.Context) {
	for _, cycle := range w.Deadlocks {
		w.line("%s", w.DeadlockText(cycle))
		for _, sample := range cycle {
			w.line("  %s %s", w.Title(sample), w.Wait(sample, false))
			if _, own, ok := w.Site(sample); ok {
				w.line("    in %s", w.call(own))
			}
		}
		w.line("")
	}
	cause, facts := w.Cause(), view.KernelFacts(w.Profile)
	if cause.Summary == "" && facts == nil {
		return
	}
	if cause.Summary != "" {
		w.line("%s", cause.Summary)
	}
	fact := func(label, text string) {
		if text != "" {
			w.line("  %-13s %s", label, text)
		}
	}
	fact("Message", cause.Message)
	if w.Crashed >= 0 {
		w.site(ctx, cause, fact)
	}
	for _, f := range facts {
		fact(f.Label, f.Text)
	}
	if w.r.job.Summary {
		fact("Command", w.Profile.Facts.CommandLine)
		fact("Dump", title(w.Profile))
	}
	w.line("")
}

func (w dumpWriter) site(ctx context.Context, cause model.Cause, fact func(label, text string)) {
	stopped, own, ok := w.Site(w.Crashed)
	if !ok {
		return
	}
	label := "In"
	if cause.Instruction != "" && stopped.Frame != own.Frame {
		fact(label, w.call(stopped))
		fact("Instruction", cause.Instruction)
		label, cause.Instruction = "Called from", ""
	}
	fact(label, w.call(own))
	if quote := w.r.job.Quote; quote != nil && own.Line > 0 && !w.r.job.Scrub {
		if lines := quote(ctx, own.File); int(own.Line) <= len(lines) {
			fact("Source", strings.Join(strings.Fields(lines[own.Line-1]), " "))
		}
	}
	fact("Instruction", cause.Instruction)
}

func (w dumpWriter) name(id model.FunctionID) string {
	const longest = 120
	name := w.r.name(id)
	if len(name) > longest {
		return view.ShortName(&w.Profile.Functions[id])
	}
	return name
}

func (w dumpWriter) call(e dump.Entry) string {
	if e.File == "" {
		return w.name(e.Function)
	}
	return w.name(e.Function) + " at " + position(w.ShortPath(e.File), e.Line)
}

func (w dumpWriter) group(ctx context.Context, g dump.Group) error {
	w.line("%s:", withState(w.Heading(g)))
	w.members(g)
	entries := w.Entries(g.Stack, 0)
	for n, e := range entries {
		if w.r.job.Summary && n == summaryCalls {
			w.line("  … %s", plural(len(entries)-n, "more call"))
			break
		}
		if e.Folded > 0 {
			w.line("  … %s", dump.FoldText(e, w.name))
			continue
		}
		w.entry(e)
		if err := w.values(ctx, g, e); err != nil {
			return err
		}
	}
	if note := w.CutNote(g.Stack); note != "" {
		w.line("  %s", note)
	}
	return w.out.err
}

func withState(title, doing string) string { return strings.TrimSuffix(title+", "+doing, ", ") }

func (w dumpWriter) members(g dump.Group) {
	switch first := g.Samples[0]; {
	case len(g.Samples) == 1:
	case w.OnCPU(first) && g.Status == dump.Idle:
		w.line("  CPUs %s", w.IDs(g))
	case !w.IsKernel():
		w.line("  Threads %s", w.IDs(g))
	default:
		for n, sample := range g.Samples {
			if w.r.job.Summary && n == summaryMembers {
				w.line("  … and %d more", len(g.Samples)-n)
				break
			}
			w.line("  %s", withState(w.Member(sample)))
		}
	}
}

func (w dumpWriter) entry(e dump.Entry) {
	place, number, address, mark := &w.Profile.Places[e.Place], "", "", " "
	if e.First {
		if number = fmt.Sprintf("#%d", e.Depth); place.Flags&model.NoAddress == 0 {
			address = fmt.Sprintf("0x%016x", place.Address)
		}
		if place.Flags&model.Inexact != 0 {
			mark = "?"
		}
	}
	text := w.call(e)
	switch {
	case e.Inlined:
		text += " (inlined)"
	case place.Reason != model.Named:
		text += " (" + place.Reason.String() + ")"
	case place.Module != 0:
		text += " in " + w.Profile.Modules[place.Module].Label
	}
	if place.Flags&model.TailCall != 0 && !e.Inlined {
		text += " (tail call)"
	}
	w.line("  %-4s %18s %s %s", number, address, mark, text)
}
