package page

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/incident"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// An Overview is what a recording holds, whatever the filters.
type Overview struct {
	Backtrace    bool             `json:"backtrace"` // it is a dump or a trace
	Dump         bool             `json:"dump"`
	Weighted     bool             `json:"weighted"` // its stacks are worth a flame graph
	Seconds      float64          `json:"seconds"`  // 0 if samples have no times
	Events       []Event          `json:"events"`
	DefaultEvent string           `json:"defaultEvent"`
	FirstEvent   string           `json:"firstEvent"` // the one to open on
	WaitKinds    []WaitKind       `json:"waitKinds,omitempty"`
	Wakers       bool             `json:"wakers"` // it says who ended some waits
	Labels       []string         `json:"labels"`
	Containers   []string         `json:"containers"`
	Threads      int              `json:"threads"`
	Kernel       bool             `json:"kernel"`   // it has frames in the kernel
	Unplaced     bool             `json:"unplaced"` // some of them want the kernel's slide
	Facts        []Fact           `json:"facts"`
	Warnings     []string         `json:"warnings"`
	Recursive    bool             `json:"recursive"`        // some stack has a function twice
	Dimensions   []view.Dimension `json:"dimensions"`       // those in which its samples differ
	Noun         string           `json:"noun"`             // what an event's Samples counts
	Report       *Report          `json:"report,omitempty"` // nil unless it was read from a saved report

	SeveralCrashes bool `json:"severalCrashes"`
}

// An Event is one choice of what to measure.
type Event struct {
	Name    string  `json:"name"`
	Unit    string  `json:"unit"`
	Samples int64   `json:"samples"`
	Waits   bool    `json:"waits"`   // it is off-cpu or wall-time
	Derived bool    `json:"derived"` // it is in an export only if it is chosen
	Fields  []Field `json:"fields,omitempty"`
}

// A Fact is a line in the list of facts.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// maxChoices bounds a drop-down list. A label that differs in every sample would have millions.
const maxChoices = 1000

// GetOverview describes the recording.
func GetOverview(ctx context.Context, s Scene) (_ Overview, err error) {
	p := s.index.Profile
	names := view.EventNames(p)
	o := Overview{
		Backtrace: p.Kind != model.Sampled, Dump: p.Kind == model.Dump, Weighted: p.Kind == model.Sampled,
		Seconds: s.index.Seconds(), DefaultEvent: names[p.DefaultEvent], Threads: len(p.Threads),
		Labels: view.Labels(p, maxChoices), Containers: containers(p), Warnings: usableOf(p, p.Warnings),
		Noun: view.Noun(p), SeveralCrashes: incident.Several(p), Report: reportOf(p),
	}
	for i, count := range s.index.CountsByEvent() {
		o.Events = append(o.Events, Event{Name: names[i], Unit: p.Events[i].Unit, Samples: count})
	}
	describeEvents(&o, s.index)
	for i := 0; i < p.Samples.Len() && !o.Weighted; i++ {
		o.Weighted = i > 0 || p.Samples.At(i).Weight > 1
	}
	for i := range p.Places {
		place := &p.Places[i]
		inKernel := place.Flags&model.InKernel != 0 || p.Modules[place.Module].Kind.InKernel()
		o.Kernel = o.Kernel || inKernel
		o.Unplaced = o.Unplaced || place.Reason == model.NoKernelBase && o.Report == nil
	}
	o.Facts = facts(p, o)
	o.Dimensions = slices.DeleteFunc(slices.Clone(view.Dimensions), func(by view.Dimension) bool { return s.index.Values(by) < 2 })
	o.Recursive, err = s.index.Recursive(ctx)
	return o, err
}

func containers(p *model.Profile) []string {
	names, seen := []string{}, map[string]bool{"": true}
	for i := 0; i < len(p.Threads) && len(names) < maxChoices; i++ {
		name := view.ContainerOf(&p.Threads[i])
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	slices.Sort(names)
	return names
}

func facts(p *model.Profile, o Overview) []Fact {
	f := p.Facts
	var started, duration, lost, stackCopy string
	if f.StartTime != 0 {
		started = time.Unix(0, f.StartTime).UTC().Format(time.DateTime) + " UTC"
	}
	if seconds := max(float64(f.Duration)/1e9, o.Seconds); seconds >= 0.0005 {
		duration = fmt.Sprintf("%.3f s", seconds)
	}
	if f.LostSamples > 0 {
		lost = fmt.Sprint(f.LostSamples)
	} else if p.Timed {
		lost = "none"
	}
	if f.StackCopySize > 0 {
		stackCopy = fmt.Sprintf("%d bytes a sample", f.StackCopySize)
	}
	list := []Fact{
		{"File", p.Name}, {"Format", p.Format}, {"Recorder", f.Recorder}, {"Crash", f.Crash},
		{"Host", f.Host}, {"Architecture", f.Arch}, {"Processor", f.Processor}, {"Kernel", f.KernelRelease},
		{"Kernel slide", slide(p.Slide, o.Kernel)}, {"Command line", f.CommandLine},
		{"Started", started}, {"Duration", duration}, {"Lost samples", lost}, {"Stack copies", stackCopy},
	}
	return slices.DeleteFunc(list, func(f Fact) bool { return f.Value == "" })
}

func slide(s model.Slide, needed bool) string {
	switch {
	case s.Known:
		return fmt.Sprintf("%#x (%s)", s.Offset, s.How)
	case !s.How.IsZero():
		return "not known; the kernel is placed by " + s.How.String()
	case needed:
		return "not known"
	}
	return ""
}

// A Summary is the figures that stand above every view.
type Summary struct {
	Total   int64      `json:"total"`
	Samples int64      `json:"samples"`
	Idle    float64    `json:"idle"`
	Cuts    []view.Cut `json:"cuts"`
	Filters []string   `json:"filters"` // a phrase for each
	Coverage
}

// Coverage is how far the files go. It is of all the event's samples, so that filters do not move it.
type Coverage struct {
	Named   float64 `json:"named"`
	Missing int     `json:"missing"` // modules with frames that more files would name
	// Unverified says, for each module that no build-id vouches for, what its match rests on.
	Unverified []string `json:"unverified"`
	// Advice is what to do next, if the views are of little use without it.
	Advice     string `json:"advice"`
	AdviceFile string `json:"adviceFile"` // the dropped file that the advice is about, if any
	Choice     bool   `json:"choice"`     // the advice is to assign files
}

func coverageOf(p *model.Profile, summary *view.Summary) Coverage {
	coverage := Coverage{Named: summary.Named, Unverified: []string{}}
	for _, m := range summary.Unverified(p) {
		coverage.Unverified = append(coverage.Unverified, m.Label+": "+m.Unverified().String())
	}
	var frames, gains, greatest int64
	for _, m := range summary.Modules {
		frames += m.Frames
		if m.Next.IsZero() || p.Saved.Reopened {
			continue
		}
		if m.Unnamed > 0 {
			coverage.Missing++
		}
		gain := m.Unnamed
		if p.Kind != model.Sampled { // a trace is brought for its lines, even if it has all its names
			gain = m.Frames
		}
		if gains += gain; gain > greatest {
			greatest, coverage.Advice, coverage.AdviceFile = gain, m.Next.String(), ""
			if len(m.Files) == 0 && len(m.Notes) > 0 { // why a file that was dropped for it is not used
				coverage.Advice, coverage.AdviceFile = m.Notes[0].String(), m.Notes[0].File
			}
		}
	}
	if 3*gains <= frames {
		coverage.Advice, coverage.AdviceFile = "", ""
	}
	if choice := choiceNeeded(p, summary); !choice.IsZero() {
		coverage.Advice, coverage.AdviceFile, coverage.Choice = choice.String(), "", true
	}
	return coverage
}

// choiceNeeded speaks up if a tenth of the samples lie in modules whose file only the user can tell.
// Their share of the frames may be far smaller.
func choiceNeeded(p *model.Profile, summary *view.Summary) (choice finding.Finding) {
	var all, open int64
	for _, m := range summary.Modules {
		if all += m.Self; m.Next.Kind == finding.AssignFile && !p.Saved.Reopened {
			open, choice.Module = open+m.Self, cmp.Or(choice.Module, m.Path)
		}
	}
	if open == 0 || 10*open < all {
		return finding.Finding{}
	}
	choice.Kind, choice.Count = finding.HottestNeedChoice, int64(math.Round(100*float64(open)/float64(all)))
	return choice
}

// GetBaselineWarnings returns what the baseline warns of.
func GetBaselineWarnings(_ context.Context, s Scene) ([]string, error) {
	if s.baseline == nil {
		return []string{}, nil
	}
	p := s.baseline.index.Profile
	return usableOf(p, p.Warnings), nil
}

// GetSummary describes the selection.
func GetSummary(ctx context.Context, s Scene) (Summary, error) {
	selection, err := s.selected(ctx)
	if err != nil {
		return Summary{}, err
	}
	coverage, err := s.coverage.get(func() (_ Coverage, err error) {
		all := selection
		if unfiltered := (view.Query{Event: s.Query.Event, ShortNames: s.Query.ShortNames}); !reflect.DeepEqual(s.Query, unfiltered) {
			if all, err = s.index.Select(ctx, unfiltered); err != nil {
				return Coverage{}, err
			}
		}
		summary, err := view.Summarize(ctx, all)
		if err != nil {
			return Coverage{}, err
		}
		return coverageOf(s.index.Profile, summary), nil
	}, s.Query.Event)
	if err != nil {
		return Summary{}, err
	}
	cuts := selection.Cuts()
	for i := range cuts {
		cuts[i].Cure = usable(selection.Profile, cuts[i].Cure)
	}
	return Summary{selection.Total, selection.Samples, selection.Idle(), cuts, selection.Filters(), coverage}, nil
}

// A Module is a row of the Modules view.
type Module struct {
	Key       string       `json:"key"`
	Label     string       `json:"label"`
	Path      string       `json:"path"`
	BuildID   string       `json:"buildId"`
	Kernel    bool         `json:"kernel"`
	Mapped    bool         `json:"mapped"`   // false for the addresses that no mapping holds
	Namesake  bool         `json:"namesake"` // another module has its name
	Self      float64      `json:"self"`
	Total     float64      `json:"total"`
	Unnamed   float64      `json:"unnamed"` // of its own frames
	Files     []string     `json:"files"`
	Match     model.Match  `json:"match"`
	Evidence  string       `json:"evidence"` // of an unverified match
	Detail    model.Detail `json:"detail"`
	Notes     []string     `json:"notes"`
	Next      string       `json:"next"`
	Processes []string     `json:"processes"` // the first few, and then how many more there are
}

// GetModules lists the modules, heaviest first.
func GetModules(ctx context.Context, s Scene) (Rows[Module], error) {
	selection, err := s.selected(ctx)
	if err != nil {
		return Rows[Module]{}, err
	}
	summary, err := view.Summarize(ctx, selection)
	if err != nil {
		return Rows[Module]{}, err
	}
	processes, err := s.processes.get(func() (map[int32]string, error) { return processNames(ctx, selection) }, selection.Query.Event)
	if err != nil {
		return Rows[Module]{}, err
	}
	names := map[string]int{}
	for _, m := range summary.Modules {
		names[m.Name()]++
	}
	return window(summary.Modules, s.Request, func(m view.ModuleShare) Module {
		return Module{
			Key: m.Key, Label: m.Label, Path: m.Path, BuildID: m.BuildID, Kernel: m.Kind.InKernel(), Mapped: m.ID != 0,
			Namesake: m.ID != 0 && names[m.Name()] > 1,
			Self:     selection.Share(m.Self), Total: selection.Share(m.Total), Unnamed: float64(m.Unnamed) / float64(max(m.Frames, 1)),
			Files: append([]string{}, m.Files...), Match: m.Match, Evidence: m.Unverified().Parts.String(), Detail: m.Detail,
			Notes: usableOf(selection.Profile, m.Notes), Next: nextStep(selection.Profile, m.ModuleStatus),
			Processes: listProcesses(m.PIDs, processes),
		}
	}), nil
}

// processNames agrees with the timeline, where a process that called exec has the name under which it did the most.
func processNames(ctx context.Context, s *view.Selection) (map[int32]string, error) {
	all, err := s.Select(ctx, view.Query{Event: s.Query.Event})
	if err != nil {
		return nil, err
	}
	timeline, err := all.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	names := map[int32]string{}
	for _, t := range timeline.Tracks {
		if t.IsThread {
			continue
		}
		if names[t.PID] = fmt.Sprintf("%s (%d)", t.Name, t.PID); t.Container != "" {
			names[t.PID] += " in " + t.Container
		}
	}
	return names, nil
}

func listProcesses(pids []int32, names map[int32]string) []string {
	const most = 4
	list := []string{}
	for _, pid := range pids {
		if pid == model.Unknown {
			continue
		}
		if len(list) == most {
			return append(list, fmt.Sprintf("%d more", len(pids)-most))
		}
		list = append(list, cmp.Or(names[pid], fmt.Sprint(pid)))
	}
	return list
}
