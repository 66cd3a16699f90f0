package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A FunctionRow is one line of the function table.
type FunctionRow struct {
	Function model.FunctionID
	Name     string
	Module   string // its label
	Self     int64
	Total    int64 // a recursive function counts once in a stack
	// File and Line are the line with the most samples of its own or, in a function that has none, its heaviest call.
	File   string
	Line   int32
	Traits Traits // those that all its frames have
}

// A FunctionTable has the figures of a selection's functions. Rows are made only of those that are asked for.
type FunctionTable struct {
	selection *Selection
	sums      []functionSum // by function
	lines     []lineSum
	frameless int64
}

type functionSum struct {
	self, total int64
	hottest     uint32 // a line's number
	lacks       Traits // those that some frame does not have
	seen        bool   // in a selected stack
}

func (f *functionSum) traits() Traits { return ^(f.lacks | system) }

type lineSum struct{ self, total int64 }

// Functions returns the selection's functions, those with the most weight of their own first.
func Functions(ctx context.Context, s *Selection) ([]FunctionRow, error) {
	table, err := s.FunctionTable(ctx)
	if err != nil {
		return nil, err
	}
	ids := table.IDs()
	slices.SortFunc(ids, table.Heavier)
	rows := make([]FunctionRow, len(ids))
	for i, id := range ids {
		rows[i] = table.Row(id)
	}
	return rows, nil
}

// FunctionTable sums the selection by function.
func (s *Selection) FunctionTable(ctx context.Context) (*FunctionTable, error) {
	if s.functions != nil {
		return s.functions, nil
	}
	lineOf, lines := s.lines()
	t := &FunctionTable{selection: s, sums: make([]functionSum, len(s.Profile.Functions)), lines: make([]lineSum, len(lines))}
	bySite, err := t.sumSites(ctx)
	if err != nil {
		return nil, err
	}
	for at, sum := range bySite {
		if sum.seen {
			t.add(s.sites[at], lineOf[at], sum)
		}
	}
	for i, sum := range t.lines {
		if sum.total == 0 {
			continue
		}
		if f := &t.sums[lines[i].Function]; f.hottest == noLine || t.hotter(uint32(i), f.hottest) {
			f.hottest = uint32(i)
		}
	}
	s.functions = t
	return t, nil
}

type siteSum struct {
	total int64
	seen  bool
}

// sumSites sums the frames by site, which touches less memory than to go on to each one's function and line.
// The leaves go into the table, and so does the correction for functions that a stack has more than once.
func (t *FunctionTable) sumSites(ctx context.Context) ([]siteSum, error) {
	s := t.selection
	survey, err := s.surveyStacks(ctx)
	if err != nil {
		return nil, err
	}
	bySite, lastStack := make([]siteSum, len(s.sites)), make([]model.StackID, len(t.sums))
	return bySite, s.eachPath(ctx, 0, func(stack model.StackID, path []uint32, weight int64) {
		sums := bySite // a captured variable is loaded anew after every store
		for _, at := range path {
			sum := &sums[at]
			sum.total, sum.seen = sum.total+weight, true
		}
		if len(path) > 0 {
			leaf := path[len(path)-1]
			t.sums[s.sites[leaf].function].self += weight
			t.lines[s.lineOfSite[leaf]].self += weight
		} else {
			t.frameless += weight
		}
		if !survey.recursive[stack] {
			return
		}
		for _, at := range path {
			function := s.sites[at].function
			if lastStack[function] == stack+1 {
				t.sums[function].total -= weight
			}
			lastStack[function] = stack + 1
		}
	})
}

func (t *FunctionTable) add(at site, line uint32, sum siteSum) {
	if line != noLine {
		t.lines[line].total += sum.total
	}
	f := &t.sums[at.function]
	f.total += sum.total
	f.lacks |= ^at.traits
	f.seen = true
}

// IDs lists the functions that are in the selection, in no particular order.
func (t *FunctionTable) IDs() []model.FunctionID {
	ids := make([]model.FunctionID, 0, len(t.sums))
	for id := range model.FunctionID(len(t.sums)) {
		if t.Has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Frameless returns the weight that is in no row: that of the samples whose frames are all hidden, or that had none.
func (t *FunctionTable) Frameless() int64 { return t.frameless }

// Has reports whether a function is in the selection.
func (t *FunctionTable) Has(id model.FunctionID) bool { return t.sums[id].seen }

// Row returns a function's row.
func (t *FunctionTable) Row(id model.FunctionID) FunctionRow {
	s, sum := t.selection, t.sums[id]
	hottest := s.sourceLines[sum.hottest]
	return FunctionRow{id, s.Label(id), s.moduleOf(id).Label, sum.self, sum.total, hottest.File, hottest.Line, sum.traits()}
}

// Heavier orders functions by their own weight, and then by their total. It leaves no ties.
func (t *FunctionTable) Heavier(a, b model.FunctionID) int {
	if p, q := &t.sums[a], &t.sums[b]; p.self != q.self {
		return cmp.Compare(q.self, p.self)
	} else if p.total != q.total {
		return cmp.Compare(q.total, p.total)
	}
	s := t.selection
	f, g := &s.Profile.Functions[a], &s.Profile.Functions[b]
	if order := strings.Compare(f.Name, g.Name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(s.moduleOf(a).Label, s.moduleOf(b).Label), strings.Compare(f.Symbol, g.Symbol), cmp.Compare(a, b))
}

// hotter puts known lines before line 0, which compilers give to code that belongs to no one line.
func (t *FunctionTable) hotter(a, b uint32) bool {
	p, q := t.lines[a], t.lines[b]
	at, other := t.selection.sourceLines[a], t.selection.sourceLines[b]
	if (at.Line == 0) != (other.Line == 0) && (p.self > 0) == (q.self > 0) {
		return at.Line != 0
	}
	return cmp.Or(cmp.Compare(p.self, q.self), cmp.Compare(p.total, q.total),
		cmp.Compare(other.Line, at.Line), strings.Compare(other.File, at.File)) > 0
}

func (x *Index) moduleOf(id model.FunctionID) *model.ModuleStatus {
	return &x.Profile.Modules[x.Profile.Functions[id].Module]
}

// noLine is the number of every position without a file.
const noLine = 0

// lines numbers the distinct positions in the source, and returns each site's number.
func (x *Index) lines() (bySite []uint32, lines []model.Frame) {
	if x.lineOfSite == nil {
		ids := map[model.Frame]uint32{}
		x.lineOfSite, x.sourceLines = make([]uint32, len(x.sites)), make([]model.Frame, noLine+1)
		for id := range x.Profile.Places {
			for i, frame := range x.Profile.Places[id].Frames {
				if frame.File != "" {
					x.lineOfSite[int(x.firstSite[id])+i] = intern.Value(ids, &x.sourceLines, frame)
				}
			}
		}
	}
	return x.lineOfSite, x.sourceLines
}
