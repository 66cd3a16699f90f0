package page

import (
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/dump"
)

// A FrameID names one call on the stack of one thread of a dump.
type FrameID struct {
	Sample int `json:"sample"`
	Depth  int `json:"depth"` // of its place, from the leaf
	Call   int `json:"call"`  // among the calls at that place, from the innermost
}

// A Site is one call on a dump's stack.
type Site struct {
	FrameID
	Name
	Traits    view.Traits `json:"traits"`
	File      string      `json:"file"`
	ShortFile string      `json:"shortFile"`
	Line      int32       `json:"line"`
}

func siteOf(d *dump.Dump, sample int, e dump.Entry) *Site {
	return &Site{FrameID{sample, e.Depth, e.Call}, nameOf(d.Selection, e.Function), d.TraitsOf(e.Frame), e.File, d.ShortPath(e.File), e.Line}
}

// A Crash is what comes first for a dump. Any part may be empty.
type Crash struct {
	Summary     string `json:"summary"`
	Message     string `json:"message"`
	Instruction string `json:"instruction"`
	// Faulted is the call with the instruction, unless that is Own: the innermost of the user's own code.
	Faulted   *Site       `json:"faulted"`
	Own       *Site       `json:"own"`
	Deadlocks []Deadlock  `json:"deadlocks"`
	Facts     []CrashFact `json:"facts"`
	HasTasks  bool        `json:"hasTasks"`
	HasLog    bool        `json:"hasLog"`
}

// A Deadlock is threads that wait for each other.
type Deadlock struct {
	Summary string   `json:"summary"`
	Waiters []Waiter `json:"waiters"`
}

// A Waiter is one thread of a deadlock.
type Waiter struct {
	Thread string `json:"thread"`
	Waits  string `json:"waits"`
	Site   *Site  `json:"site"`
}

// A CrashFact is a row about a dumped kernel.
type CrashFact struct {
	Fact
	Quoted string `json:"quoted"` // the line of the log that it is from, if any
}

// maxShownWaiters bounds the deadlocks at the top, and the threads of each. The list of threads has them all.
const maxShownWaiters = 8

func (s Scene) dumped(ctx context.Context) (*dump.Dump, error) {
	selection, err := s.selected(ctx)
	if err != nil {
		return nil, err
	}
	return s.dump.get(func() (*dump.Dump, error) { return dump.New(ctx, selection) }, selection)
}

// GetCrash says why a dump was made.
func GetCrash(ctx context.Context, s Scene) (Crash, error) {
	d, err := s.dumped(ctx)
	if err != nil {
		return Crash{}, err
	}
	p, cause := d.Profile, d.Cause()
	c := Crash{
		Summary: cause.Summary, Message: cause.Message, Instruction: cause.Instruction, Deadlocks: []Deadlock{}, Facts: []CrashFact{},
		HasTasks: p.HasTasks(), HasLog: len(p.Text) > 0,
	}
	if d.Crashed >= 0 {
		if stopped, own, ok := d.Site(d.Crashed); ok {
			if c.Own = siteOf(d, d.Crashed, own); cause.Instruction != "" && stopped.Frame != own.Frame {
				c.Faulted = siteOf(d, d.Crashed, stopped)
			}
		}
	}
	for _, cycle := range d.Deadlocks[:min(len(d.Deadlocks), maxShownWaiters)] {
		deadlock := Deadlock{Summary: d.DeadlockText(cycle)}
		for _, sample := range cycle[:min(len(cycle), maxShownWaiters)] {
			waiter := Waiter{Thread: d.Title(sample), Waits: d.Wait(sample, false)}
			if _, own, ok := d.Site(sample); ok {
				waiter.Site = siteOf(d, sample, own)
			}
			deadlock.Waiters = append(deadlock.Waiters, waiter)
		}
		c.Deadlocks = append(c.Deadlocks, deadlock)
	}
	for _, fact := range view.KernelFacts(p) {
		row := CrashFact{Fact: Fact{fact.Label, fact.Text}}
		if fact.Line > 0 {
			row.Quoted = p.Text[fact.Line-1]
		}
		c.Facts = append(c.Facts, row)
	}
	return c, nil
}

// A ChosenFrame is the frame whose details are on show.
type ChosenFrame struct {
	Site
	Group     int              `json:"group"` // the first sample of those that share its stack
	Thread    string           `json:"thread"`
	Address   string           `json:"address"`
	Others    int              `json:"others"` // how many more threads share the stack
	Place     model.LocationID `json:"place"`
	HasValues bool             `json:"hasValues"`
}

// GetFrame describes a frame. Without one, or if the filters leave it out, it takes the best one to start with.
// A Depth of -1 stands for the best one of that sample. It returns nil if no thread has a frame.
func GetFrame(ctx context.Context, s Scene, id *FrameID) (*ChosenFrame, error) {
	d, err := s.dumped(ctx)
	if err != nil || len(d.Groups) == 0 {
		return nil, err
	}
	at := slices.IndexFunc(d.Groups, func(g dump.Group) bool { return id != nil && slices.Contains(g.Samples, id.Sample) })
	if at < 0 {
		at = max(slices.IndexFunc(d.Groups, func(g dump.Group) bool { return g.Status == dump.Deadlocked }), 0)
		id = &FrameID{d.Groups[at].Samples[0], -1, 0}
	}
	group := d.Groups[at]
	entry, ok := d.EntryAt(group.Stack, id.Depth, id.Call)
	if !ok {
		if _, entry, ok = d.Site(id.Sample); !ok {
			return nil, nil
		}
	}
	return &ChosenFrame{
		Site: *siteOf(d, id.Sample, entry), Group: group.Samples[0], Thread: d.Title(id.Sample), Others: len(group.Samples) - 1,
		Address: addressOf(&d.Profile.Places[entry.Place]), Place: entry.Place, HasValues: d.Thread(id.Sample).Values != nil,
	}, nil
}

func addressOf(place *model.Place) string {
	if place.Flags&model.NoAddress != 0 {
		return ""
	}
	return fmt.Sprintf("%#x", place.Address)
}
