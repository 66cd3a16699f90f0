package export

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// writePerfScript writes one event, because Firefox Profiler would add up the samples of several.
func writePerfScript(ctx context.Context, out *output, r request) error {
	p, err := narrow(ctx, r.Selection, false)
	if err != nil {
		return err
	}
	const rule = "# ========\n" // Firefox Profiler knows a header by it
	writeFilters(out, rule+"# ", r.Filters(), rule)
	return writeSamples(ctx, out, p, func() sampleEncoder { return newPerfScriptEncoder(p) })
}

func newPerfScriptEncoder(p *model.Profile) sampleEncoder {
	threads := newTextCache(len(p.Threads), func(out []byte, id uint32) []byte {
		t := &p.Threads[id]
		// A line that starts with a space is a frame to every reader, and one that starts with # a comment.
		comm := cmp.Or(strings.TrimSpace(escape.Terminal(t.Comm)), "unknown")
		if comm[0] == '#' {
			out = append(out, '_')
		}
		pid, tid := max(t.PID, 0), max(t.TID, 0)
		return fmt.Appendf(out, "%s %d/%d ", comm, cmp.Or(pid, tid), cmp.Or(tid, pid))
	})
	places := newPlaceCache(p, perfScriptFrames(p), appendPaddedHex)
	event := cmp.Or(strings.Join(strings.Fields(escape.Terminal(p.Events[0].Name)), "_"), "samples")
	return func(out []byte, s *model.Sample) []byte {
		out = threads.appendTo(out, s.Thread)
		if s.CPU >= 0 {
			out = fmt.Appendf(out, "[%03d] ", s.CPU)
		}
		out = fmt.Appendf(out, "%d.%09d: %d %s:\n", s.Time/1e9, s.Time%1e9, s.Weight, event)
		for _, id := range p.Stacks.Locations(s.Stack) {
			out = places.appendTo(out, id, p.Threads[s.Thread].PID)
		}
		if p.Stacks.End(s.Stack).Cut() {
			out = fmt.Appendf(out, "\t%16x %s ([unknown])\n", 0, view.CutName)
		}
		return append(out, '\n')
	}
}

// brackets keeps a path from ending the parentheses that hold it.
var brackets = strings.NewReplacer("(", "[", ")", "]")

func perfScriptFrames(p *model.Profile) func([]byte, model.LocationID) []byte {
	names, twins := fullNames(p), twinModules(p)
	return func(out []byte, id model.LocationID) []byte {
		place := &p.Places[id]
		module := &p.Modules[place.Module]
		path := cmp.Or(module.Path, "[unknown]")
		switch {
		case twins[place.Module]:
			path = twinPath(module)
		case module.Kind == model.Kernel:
			path = model.KernelPath // by which readers know kernel frames
		case place.Flags&model.Foreign != 0:
			path = model.ForeignPath
		}
		for i, frame := range place.Frames {
			name, where := names[frame.Function], "inlined"
			if p.Functions[frame.Function].Symbol == "" {
				name = "[unknown]"
			}
			if strings.HasPrefix(name, "(") { // readers take such a frame for one without a name, and drop it
				name = "{" + strings.Replace(name[1:], ")", "}", 1)
			}
			if i == len(place.Frames)-1 {
				where = brackets.Replace(path)
			}
			out = fmt.Appendf(out, "\t%c %s (%s)\n", addressMark, escape.Terminal(name), escape.Terminal(where))
		}
		return out
	}
}

func appendPaddedHex(out []byte, address uint64) []byte {
	const padding = "                "
	return strconv.AppendUint(append(out, padding[:bits.LeadingZeros64(address|1)/4]...), address, 16)
}
