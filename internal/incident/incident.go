// Package incident sums up a ticket: every crash and recording in it, with the repeats of one stack grouped.
package incident

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// An Incident is a crash, as often as its stack was found, or a recording that holds none.
type Incident struct {
	Crash bool   `json:"crash"`
	Kind  string `json:"kind"` // the format of the first occurrence
	// Cause is why it crashed. For another recording it says how much was recorded.
	Cause string `json:"cause"`
	// Function is a crash's innermost function that is not part of reporting it, or a recording's hottest.
	Function    string       `json:"function"`
	Occurrences []Occurrence `json:"occurrences"`

	stack string // empty if it is never grouped
}

// An Occurrence is where and when an incident was recorded.
type Occurrence struct {
	Recording string `json:"recording"`
	Line      int    `json:"line"` // of the first frame in a text, from 1; otherwise 0
	Time      string `json:"time"` // as the file gives it; empty if it does not
}

// Of returns a profile's crashes in their order, each with one occurrence, or else one incident for the whole profile.
func Of(ctx context.Context, recording string, p *model.Profile) (incidents []Incident, _ error) {
	for _, sample := range crashes(p) {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		incidents = append(incidents, ofCrash(recording, p, sample))
	}
	if len(incidents) > 0 {
		return incidents, nil
	}
	whole, err := ofRecording(ctx, recording, p)
	return []Incident{whole}, err
}

// Several reports whether a profile has more than one crash.
func Several(p *model.Profile) bool { return len(crashes(p)) > 1 }

// crashes returns the samples that stand for a crash each.
func crashes(p *model.Profile) (found []*model.Sample) {
	if p.Kind == model.Sampled {
		return nil
	}
	// A program that prints its own backtrace gives neither a cause nor a heading. A profiler's text has weights.
	var bare []*model.Sample
	weighted := false
	for i := range p.Samples.Len() {
		sample := p.Samples.At(i)
		switch thread := &p.Threads[sample.Thread]; {
		case sample.Weight == 0: // a report's registers, repeated
		case thread.Cause != model.Cause{}:
			found = append(found, sample)
		case p.Kind == model.Trace && thread.Title == "" && thread.TID == model.Unknown:
			bare, weighted = append(bare, sample), weighted || sample.Weight > 1
		}
	}
	if !weighted {
		found = append(found, bare...)
	}
	return found
}

func ofCrash(recording string, p *model.Profile, sample *model.Sample) Incident {
	places := certainPlaces(p, sample.Stack)
	at := Occurrence{Recording: recording, Time: timeOfFile(p)}
	if all := p.Stacks.Locations(sample.Stack); p.Kind == model.Trace && len(all) > 0 {
		at.Line = int(p.Places[all[0]].InputLine)
		at.Time = timeAbove(p.Text, at.Line)
	}
	return Incident{
		Crash: true, Kind: p.Format, Cause: p.Threads[sample.Thread].Cause.String(), Function: topFunction(p, places),
		Occurrences: []Occurrence{at}, stack: keyOf(p, places),
	}
}

func ofRecording(ctx context.Context, recording string, p *model.Profile) (Incident, error) {
	whole := Incident{Crash: p.Facts.Crash != "", Kind: p.Format, Cause: p.Facts.Crash, Occurrences: []Occurrence{{Recording: recording, Time: timeOfFile(p)}}}
	selection, err := view.Select(ctx, p, view.Query{ShortNames: true, HideIdle: true})
	if err != nil {
		return whole, err
	}
	if whole.Cause == "" {
		whole.Cause = amountOf(selection)
	}
	if p.Kind != model.Sampled && p.Samples.Len() > 0 {
		first := p.Stacks.Locations(p.Samples.At(0).Stack)
		if p.Kind == model.Trace && len(first) > 0 {
			whole.Occurrences[0].Time = timeAbove(p.Text, int(p.Places[first[0]].InputLine))
		}
		whole.Function = commonestFunction(selection)
		return whole, nil
	}
	table, err := selection.FunctionTable(ctx)
	if err != nil {
		return whole, err
	}
	if ids := table.IDs(); len(ids) > 0 {
		whole.Function = selection.Name(slices.MinFunc(ids, table.Heavier))
	}
	return whole, nil
}

func amountOf(s *view.Selection) string {
	p := s.Profile
	if len(p.Deadlocks()) > 0 {
		return "Deadlock"
	}
	samples, _ := s.Whole()
	amount := fmt.Sprintf("%d %s", samples, view.Noun(p))
	if samples != 1 {
		amount += "s"
	}
	if p.Kind == model.Sampled {
		amount += " of " + view.EventNames(p)[s.Event]
	}
	return amount
}

// commonestFunction is where most of a dump's threads are, once waiting itself is left out.
func commonestFunction(s *view.Selection) (commonest string) {
	weights := map[string]int64{}
	for stack, weight := range s.Stacks() {
		name := topFunction(s.Profile, certainPlaces(s.Profile, stack))
		if weights[name] += weight; weights[name] > weights[commonest] {
			commonest = name
		}
	}
	return commonest
}

// Group merges the incidents of one stack. Crashes come first, the most frequent on top; otherwise the order stays.
func Group(incidents []Incident) []Incident {
	groups, byStack := []Incident{}, map[string]int{}
	for _, incident := range incidents {
		at, seen := byStack[incident.stack]
		if seen && incident.stack != "" {
			groups[at].Cause = cmp.Or(groups[at].Cause, incident.Cause)
			groups[at].Occurrences = append(groups[at].Occurrences, incident.Occurrences...)
			continue
		}
		incident.Occurrences = slices.Clip(incident.Occurrences)
		byStack[incident.stack], groups = len(groups), append(groups, incident)
	}
	crashes := func(incident Incident) int {
		if incident.Crash {
			return len(incident.Occurrences)
		}
		return 0
	}
	slices.SortStableFunc(groups, func(a, b Incident) int { return crashes(b) - crashes(a) })
	return groups
}
