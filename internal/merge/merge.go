// Package merge makes one profile of several, such as the files of perf record --switch-output.
//
// It works on named profiles, because each recording has its own mappings, kernel slide and JIT files.
package merge

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// A Part is one of the profiles to merge.
type Part struct {
	*model.Profile
	// Declarations tell namesakes apart, by function. The list may be short or empty.
	Declarations []model.Declaration
}

// An Origin is where a merged profile's place was first seen.
type Origin struct {
	Part  uint32
	Place model.LocationID
}

// Profiles merges one or more parts, whose events must be the same. It returns each place's origin.
func Profiles(ctx context.Context, name string, parts []Part) (*model.Profile, []Origin, error) {
	events, eventIDs, err := matchEvents(parts)
	if err != nil {
		return nil, nil, err
	}
	t := newTables()
	p, first := t.to, parts[0]
	p.Name, p.Format, p.Kind, p.Events, p.DefaultEvent = name, first.Format, model.Sampled, events, int(eventIDs[0][first.DefaultEvent])
	if first.Samples.Values != nil {
		p.Samples.Values = make([][]int64, len(events))
	}
	describe(p, parts)
	for i, part := range parts {
		if err := task.Report(ctx, task.Step{Action: finding.Merging}, int64(i), int64(len(parts))); err != nil {
			return nil, nil, err
		}
		ids, err := t.add(ctx, uint32(i), part)
		if err != nil {
			return nil, nil, err
		}
		if err := addSamples(ctx, p, part, ids, eventIDs[i]); err != nil {
			return nil, nil, err
		}
	}
	match.Relabel(p.Modules)
	return p, t.origins, p.Validate()
}

func addSamples(ctx context.Context, p *model.Profile, part Part, ids renumbering, events []uint16) error {
	for event, values := range part.Samples.Values {
		p.Samples.Values[events[event]] = append(p.Samples.Values[events[event]], values...)
	}
	for _, chunk := range part.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for _, s := range chunk {
			s.Stack, s.Thread, s.Labels, s.Event = ids.stacks[s.Stack], ids.threads[s.Thread], ids.labels[s.Labels], events[s.Event]
			if p.Samples.Values != nil {
				s.Event, s.Weight = uint16(p.DefaultEvent), p.Samples.Values[p.DefaultEvent][p.Samples.Len()]
			}
			if !p.Timed {
				s.Time = 0
			}
			p.Samples.Append(s)
		}
	}
	return nil
}

// matchEvents returns the first part's events, and for each part where its own are among them.
func matchEvents(parts []Part) (events []model.Event, ids [][]uint16, err error) {
	first := parts[0]
	events = slices.Clone(first.Events)
	for _, part := range parts {
		own, taken := make([]uint16, len(part.Events)), make([]bool, len(events))
		same := len(part.Events) == len(events)
		for i := 0; same && i < len(own); i++ {
			at := 0
			for at < len(events) && (taken[at] || !sameEvent(events[at], part.Events[i])) {
				at++
			}
			if same = at < len(events); same {
				own[i], taken[at] = uint16(at), true
				events[at].CPUTime = cmp.Or(events[at].CPUTime, part.Events[i].CPUTime)
			}
		}
		if !same {
			return nil, nil, fmt.Errorf("recordings whose events differ cannot be merged: %s has %s, but %s has %s",
				first.Name, listEvents(first.Events, part.Events), part.Name, listEvents(part.Events, first.Events))
		}
		if (part.Samples.Values == nil) != (first.Samples.Values == nil) {
			return nil, nil, fmt.Errorf("%s (%s) and %s (%s) cannot be merged, because their formats weigh samples in different ways",
				first.Name, first.Format, part.Name, part.Format)
		}
		ids = append(ids, own)
	}
	return events, ids, nil
}

func sameEvent(a, b model.Event) bool { return a.Unit == b.Unit && model.SameEvent(a.Name, b.Name) }

// listEvents adds an event's unit where that is what differs.
func listEvents(events, others []model.Event) (list string) {
	for i, e := range events {
		if i > 0 {
			list += ", "
		}
		if list += e.Name; slices.ContainsFunc(others, func(o model.Event) bool { return o.Unit != e.Unit && model.SameEvent(o.Name, e.Name) }) {
			list += " in " + e.Unit
		}
	}
	return list
}

// describe keeps the facts on which all parts agree, and sums those that add up.
func describe(p *model.Profile, parts []Part) {
	first := parts[0]
	p.Facts, p.Slide, p.Timed = first.Facts, first.Slide, true
	p.Facts.Duration, p.Facts.LostSamples = 0, 0
	oneBoot, f := true, &p.Facts
	for _, part := range parts {
		g := part.Facts
		oneBoot = oneBoot && g.Host == first.Facts.Host && (!part.Slide.Known || !first.Slide.Known || part.Slide.Offset == first.Slide.Offset)
		for field, value := range map[*string]string{
			&f.Host: g.Host, &f.Arch: g.Arch, &f.KernelRelease: g.KernelRelease, &f.Processor: g.Processor,
			&f.Recorder: g.Recorder, &f.CommandLine: g.CommandLine,
		} {
			if *field != value {
				*field = ""
			}
		}
		if f.StartTime == 0 || g.StartTime != 0 && g.StartTime < f.StartTime {
			f.StartTime = g.StartTime
		}
		f.Duration, f.LostSamples, f.StackCopySize = f.Duration+g.Duration, f.LostSamples+g.LostSamples, max(f.StackCopySize, g.StackCopySize)
		p.Timed = p.Timed && (part.Timed || part.Samples.Len() == 0)
		p.Mentioned = append(append(p.Mentioned, part.Name), part.Mentioned...)
		for _, filter := range part.Saved.Filters {
			if !slices.Contains(p.Saved.Filters, filter) {
				p.Saved.Filters = append(p.Saved.Filters, filter)
			}
		}
	}
	p.Timed = p.Timed && slices.ContainsFunc(parts, func(part Part) bool { return part.Timed })
	slices.Sort(p.Mentioned)
	p.Mentioned = slices.Compact(p.Mentioned)
	if !oneBoot {
		p.Timed, p.Slide = false, model.Slide{}
		p.Warnings.Add(finding.Finding{Kind: finding.MergedMachines})
	}
	warn(p, parts)
}

// maxWarnings bounds those that are taken from the parts, of which a thousand may each have lost a few samples.
const maxWarnings = 10

// warn gives once a warning that all parts have, and any other with the name of its part.
func warn(p *model.Profile, parts []Part) {
	var all finding.List
	for i, part := range parts {
		for _, w := range part.Warnings {
			lacks := func(other Part) bool {
				return !slices.ContainsFunc(other.Warnings, func(o finding.Finding) bool { return reflect.DeepEqual(o, w) })
			}
			if w.Count != 0 || slices.ContainsFunc(parts, lacks) { // a count is of one part
				all = append(all, finding.Finding{Kind: finding.InMergedPart, File: part.Name, Parts: finding.List{w}})
			} else if i == 0 {
				all = append(all, w)
			}
		}
	}
	if len(all) > maxWarnings {
		all = append(all[:maxWarnings], finding.Finding{Kind: finding.MoreInMergedParts, Count: int64(len(all) - maxWarnings)})
	}
	p.Warnings = append(p.Warnings, all...)
}
