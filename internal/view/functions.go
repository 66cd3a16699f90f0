package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A FunctionRow is one line of the function table.
type FunctionRow struct {
	Function model.FunctionID `json:"-"`
	Name     string           `json:"name"`
	Module   string           `json:"module"` // its label
	Self     int64            `json:"self"`
	Total    int64            `json:"total"` // a recursive function counts once in a stack
	// File and Line are the line with the most samples of its own or, in a function that has none, its heaviest call.
	File   string `json:"file"`
	Line   int32  `json:"line"`
	Traits Traits `json:"traits"` // those that all its frames have
}

// Functions returns the selection's functions, those with the most weight of their own first.
// The rows belong to the selection, and must not be changed.
func Functions(ctx context.Context, s *Selection) ([]FunctionRow, error) {
	if s.functions != nil {
		return s.functions, nil
	}
	type functionSum struct {
		total     int64
		lastStack model.StackID // plus one
	}
	functions := make([]functionSum, len(s.Profile.Functions))
	sums := make([]siteSum, len(s.sites))
	var kept []uint32
	err := s.eachStack(ctx, func(stack model.StackID, t tally) {
		kept = s.appendSites(kept[:0], stack)
		for _, at := range kept {
			sums[at].total += t.weight
			sums[at].used = true
			if f := &functions[s.sites[at].function]; f.lastStack != stack+1 {
				f.lastStack = stack + 1
				f.total += t.weight
			}
		}
		if len(kept) > 0 {
			sums[kept[len(kept)-1]].self += t.weight
		}
	})
	if err != nil {
		return nil, err
	}

	rows := s.rowsOfLines(s.sumLines(sums))
	for i := range rows {
		rows[i].Total = functions[rows[i].Function].total
	}
	slices.SortFunc(rows, func(a, b FunctionRow) int {
		if order := cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Function, b.Function))
	})
	s.functions = rows
	return rows, nil
}

type siteSum struct {
	self, total int64
	used        bool
}

type lineSum struct {
	model.Frame
	self, total int64
	traits      Traits
}

// sumLines merges the sites that are on one line of one function.
func (s *Selection) sumLines(sums []siteSum) []lineSum {
	lineOf, lines := s.lines()
	merged := make([]lineSum, 0, 64)
	slots := make([]uint32, len(lines)) // in merged, plus one
	for at, sum := range sums {
		if !sum.used {
			continue
		}
		slot := &slots[lineOf[at]]
		if *slot == 0 {
			merged = append(merged, lineSum{Frame: lines[lineOf[at]], traits: ^system})
			*slot = uint32(len(merged))
		}
		line := &merged[*slot-1]
		line.self += sum.self
		line.total += sum.total
		line.traits &= s.sites[at].traits
	}
	return merged
}

func (s *Selection) rowsOfLines(lines []lineSum) []FunctionRow {
	rows := []FunctionRow{}
	var hottest []*lineSum
	slots := make([]uint32, len(s.Profile.Functions)) // in rows, plus one
	for i := range lines {
		line := &lines[i]
		slot := &slots[line.Function]
		if *slot == 0 {
			rows = append(rows, FunctionRow{
				Function: line.Function, Name: s.Name(line.Function), Module: s.moduleOf(line.Function).Label, Traits: line.traits,
			})
			hottest = append(hottest, line)
			*slot = uint32(len(rows))
		}
		row := &rows[*slot-1]
		row.Self += line.self
		row.Traits &= line.traits
		if line.hotterThan(hottest[*slot-1]) {
			hottest[*slot-1] = line
		}
	}
	for i, line := range hottest {
		rows[i].File, rows[i].Line = line.File, line.Line
	}
	return rows
}

// hotterThan puts known lines before line 0, which compilers give to code that belongs to no one line.
func (l *lineSum) hotterThan(other *lineSum) bool {
	if (l.Line == 0) != (other.Line == 0) && (l.self > 0) == (other.self > 0) {
		return l.Line != 0
	}
	return cmp.Or(cmp.Compare(l.self, other.self), cmp.Compare(l.total, other.total), cmp.Compare(other.Line, l.Line)) > 0
}

func (x *Index) moduleOf(id model.FunctionID) *model.ModuleStatus {
	return &x.Profile.Modules[x.Profile.Functions[id].Module]
}

// lines numbers the distinct positions in the source, and returns each site's number.
func (x *Index) lines() (bySite []uint32, lines []model.Frame) {
	if x.lineOfSite == nil {
		ids := map[model.Frame]uint32{}
		x.lineOfSite = make([]uint32, 0, len(x.sites))
		for i := range x.Profile.Places {
			for _, frame := range x.Profile.Places[i].Frames {
				x.lineOfSite = append(x.lineOfSite, intern.Value(ids, &x.sourceLines, frame))
			}
		}
	}
	return x.lineOfSite, x.sourceLines
}
