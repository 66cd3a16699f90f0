package page

import (
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/dump"
)

// ThreadOptions are what the user has opened in the list of a dump's threads. A group goes by its first sample.
type ThreadOptions struct {
	Listed []int `json:"listed,omitempty"` // the groups whose threads are all listed
	// Unfolded has a group once for each time that more of its recursion was asked for.
	Unfolded []int `json:"unfolded,omitempty"`
}

// ThreadLineKind is what a row of the list of threads is.
type ThreadLineKind string

// The kinds of row.
const (
	GroupRow  ThreadLineKind = "heading"
	MemberRow ThreadLineKind = "member"
	MoreRow   ThreadLineKind = "more" // of the group's threads
	FrameRow  ThreadLineKind = "frame"
	FoldRow   ThreadLineKind = "fold"
	NoteRow   ThreadLineKind = "note"
	BlankRow  ThreadLineKind = "blank"
)

// A ThreadLine is a row of the list of threads.
type ThreadLine struct {
	Kind    ThreadLineKind `json:"kind"`
	Group   int            `json:"group"`
	Sample  int            `json:"sample"`
	Text    string         `json:"text"`  // for a frame or a fold, its number
	Doing   string         `json:"doing"` // a thread's state; what a fold hides; why a frame has no name
	IDs     string         `json:"ids"`
	Urgent  bool           `json:"urgent"`
	Matched bool           `json:"matched"`

	Site     *Site  `json:"site"`
	Address  string `json:"address"`
	TailCall bool   `json:"tailCall"`
}

// Threads is some rows of the list of a dump's threads.
type Threads struct {
	Rows[ThreadLine]
	Count string `json:"count"`
	Stops []int  `json:"stops"` // the rows that match the search, or without one, where each group starts
}

// A threadRow is a ThreadLine before it is put into words.
type threadRow struct {
	kind          ThreadLineKind
	group, sample int32 // for a MoreRow, sample is how many are left
	entry         *dump.Entry
	matched       bool
}

const (
	listedTasks  = 4   // of a group of a kernel's, until all are asked for; a process's threads are told by their ids
	unfoldedStep = 100 // frames
)

// GetThreads returns some rows of a dump's threads.
func GetThreads(ctx context.Context, s Scene, o ThreadOptions) (Threads, error) {
	d, err := s.dumped(ctx)
	if err != nil {
		return Threads{}, err
	}
	search, err := d.Search(ctx, s.Search)
	if err != nil {
		return Threads{}, err
	}
	rows, err := s.threads.get(func() ([]threadRow, error) { return listThreads(ctx, d, search, o) }, d, s.Search, o)
	stops := []int{}
	for i := 0; i < len(rows) && len(stops) < maxChoices; i++ {
		if rows[i].matched || rows[i].kind == GroupRow && !search.Active() {
			stops = append(stops, i)
		}
	}
	return Threads{window(rows, s.Request, func(r threadRow) ThreadLine { return r.inWords(d) }), d.Count(), stops}, err
}

func listThreads(ctx context.Context, d *dump.Dump, search *view.Search, o ThreadOptions) (rows []threadRow, err error) {
	unfolded := map[int]int{}
	for _, group := range o.Unfolded {
		unfolded[group] += unfoldedStep
	}
	for n, g := range d.Groups {
		if n%64 == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		add := func(kind ThreadLineKind, sample int, entry *dump.Entry, matched bool) {
			rows = append(rows, threadRow{kind, int32(n), int32(sample), entry, matched})
		}
		matches := func(sample int) bool { return search.Active() && search.MatchesText(d.Title(sample)) }
		first, left := g.Samples[0], 0
		add(GroupRow, first, nil, len(g.Samples) == 1 && matches(first))
		for i := 0; i < len(g.Samples) && len(g.Samples) > 1; i++ {
			few := d.IsKernel() && (i < listedTasks || len(g.Samples) == listedTasks+1)
			if matched := matches(g.Samples[i]); matched || few || slices.Contains(o.Listed, first) {
				add(MemberRow, g.Samples[i], nil, matched)
			} else {
				left++
			}
		}
		if left > 0 {
			add(MoreRow, left, nil, false)
		}
		entries := d.Entries(g.Stack, unfolded[first])
		for i := range entries {
			if entries[i].Folded > 0 {
				add(FoldRow, first, &entries[i], false)
			} else {
				add(FrameRow, first, &entries[i], search.MatchesFrame(entries[i].Frame.Frame))
			}
		}
		if d.Cut(g.Stack) {
			add(NoteRow, first, nil, false)
		}
		add(BlankRow, first, nil, false)
	}
	return rows, nil
}

func (r threadRow) inWords(d *dump.Dump) ThreadLine {
	g := d.Groups[r.group]
	line := ThreadLine{Kind: r.kind, Group: g.Samples[0], Sample: int(r.sample), Matched: r.matched}
	switch r.kind {
	case GroupRow:
		line.Text, line.Doing = d.Heading(g)
		line.Urgent = g.Status <= dump.Blocked
	case MemberRow:
		line.Text, line.Doing = d.Member(line.Sample)
	case MoreRow:
		if line.Text = fmt.Sprintf("Show %d more", r.sample); line.Sample == len(g.Samples) {
			const maxIDs = 200 // bytes, which fill a row
			line.Text, line.IDs = "List them", fmt.Sprintf("%.*s", maxIDs, d.IDs(g))
		}
	case FoldRow:
		line.Doing = dump.FoldText(*r.entry, d.Name)
	case FrameRow:
		place := &d.Profile.Places[r.entry.Place]
		line.Site, line.Doing = siteOf(d, line.Sample, *r.entry), reasons[place.Reason]
		line.TailCall = place.Flags&model.TailCall != 0 && !r.entry.Inlined
		if r.matched {
			line.Site.Traits |= view.Matched
		}
		if r.entry.First {
			line.Text, line.Address = fmt.Sprintf("#%d", r.entry.Depth), addressOf(place)
		}
	case NoteRow:
		line.Text = usable(d.Profile, d.CutNote(g.Stack))
	}
	return line
}
