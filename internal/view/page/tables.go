package page

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Function is a row of the function table.
type Function struct {
	Name
	Traits view.Traits `json:"traits"`
	Self   float64     `json:"self"`
	Total  float64     `json:"total"`
	Weight int64       `json:"weight"` // its own
	File   string      `json:"file"`
	Line   int32       `json:"line"`
}

func functionOf(s *view.Selection, table *view.FunctionTable, id model.FunctionID) Function {
	row := table.Row(id)
	return Function{nameOf(s, id), row.Traits, s.Share(row.Self), s.Share(row.Total), row.Self, row.File, row.Line}
}

var functionOrders = map[string]func(a, b view.FunctionRow) int{
	"total":  func(a, b view.FunctionRow) int { return cmp.Compare(b.Total, a.Total) },
	"name":   func(a, b view.FunctionRow) int { return cmp.Compare(a.Name, b.Name) },
	"module": func(a, b view.FunctionRow) int { return cmp.Compare(a.Module, b.Module) },
	"line":   func(a, b view.FunctionRow) int { return cmp.Or(emptyLast(a.File, b.File), cmp.Compare(a.Line, b.Line)) },
}

func emptyLast(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// sortFront sorts a list only as far as its first n elements, which is all that a viewport needs of 100,000.
// For the first 256 of so many, it makes 0.14 million comparisons where a whole sort makes 1.8 million.
func sortFront[T any](list []T, n int, order func(a, b T) int) {
	if n >= len(list)/8 {
		slices.SortFunc(list, order)
		return
	}
	// Those that may belong in front gather right behind it, and are sorted in whenever they are as many.
	slices.SortFunc(list[:n], order)
	end := n
	for i := n; i < len(list); i++ {
		if order(list[i], list[n-1]) >= 0 {
			continue
		}
		list[end], list[i] = list[i], list[end]
		if end++; end == 2*n {
			slices.SortFunc(list[:end], order)
			end = n
		}
	}
	slices.SortFunc(list[:end], order)
}

// rank returns where an element belongs in a list of which only the front is sorted, or -1 if there is none.
func rank[T any](list []T, order func(a, b T) int, wanted func(T) bool) int {
	at := slices.IndexFunc(list, wanted)
	if at < 0 {
		return -1
	}
	ahead := 0
	for _, other := range list {
		if order(other, list[at]) < 0 {
			ahead++
		}
	}
	return ahead
}

// rowsToSort reaches past the window, in steps so that scrolling sorts seldom.
func (r *Request) rowsToSort() int {
	rows := 256
	for rows < r.First+r.Count && rows < 1<<27 {
		rows *= 8
	}
	return rows
}

// Functions is some rows of the function table.
type Functions struct {
	Rows[Function]
	Selected Selected `json:"selected"`
	// Frameless is the share that is in no row, since its samples have no frame left.
	Frameless float64 `json:"frameless"`
}

// GetFunctions returns some of the functions that pass the search.
func GetFunctions(ctx context.Context, s Scene) (Functions, error) {
	selection, err := s.selected(ctx)
	if err != nil {
		return Functions{}, err
	}
	table, err := selection.FunctionTable(ctx)
	if err != nil {
		return Functions{}, err
	}
	column := functionOrders[s.Sort]
	order := func(a, b model.FunctionID) int {
		if s.Reverse {
			a, b = b, a
		}
		if column != nil {
			if order := column(table.Row(a), table.Row(b)); order != 0 {
				return order
			}
		}
		return table.Heavier(a, b)
	}
	sorted := s.rowsToSort()
	ids, err := s.functions.get(func() ([]model.FunctionID, error) {
		_, ids, err := s.found(ctx, selection)
		sortFront(ids, sorted, order)
		return ids, err
	}, table, s.Search, s.Sort, s.Reverse, sorted)
	if err != nil {
		return Functions{}, err
	}
	found := selection.Find(s.Function)
	return Functions{
		window(ids, s.Request, func(id model.FunctionID) Function { return functionOf(selection, table, id) }),
		Selected{s.Function, rank(ids, order, func(id model.FunctionID) bool { return slices.Contains(found, id) })},
		selection.Share(table.Frameless()),
	}, nil
}

// subject is the request's function, or else the hottest that passes the search. It is empty if there is none.
func (s Scene) subject(ctx context.Context, selection *view.Selection) (string, error) {
	if s.Function != "" {
		return s.Function, nil
	}
	return s.hottest.get(func() (string, error) {
		table, ids, err := s.found(ctx, selection)
		if len(ids) == 0 {
			return "", err
		}
		return selection.Reference(slices.MinFunc(ids, table.Heavier)), nil
	}, selection, s.Search)
}

// found lists the selection's functions that pass the search.
func (s Scene) found(ctx context.Context, selection *view.Selection) (*view.FunctionTable, []model.FunctionID, error) {
	search, err := selection.Search(ctx, s.Search)
	if err != nil {
		return nil, nil, err
	}
	table, err := selection.FunctionTable(ctx)
	if err != nil {
		return nil, nil, err
	}
	ids := table.IDs()
	if search.Active() {
		ids = slices.DeleteFunc(ids, func(id model.FunctionID) bool { return !search.Matches(id) })
	}
	return table, ids, nil
}

// GetFunction returns the row of the request's subject, or nil if the selection does not have it.
func GetFunction(ctx context.Context, s Scene) (*Function, error) {
	selection, err := s.drawn(ctx)
	if err != nil {
		return nil, err
	}
	table, err := selection.FunctionTable(ctx)
	if err != nil {
		return nil, err
	}
	name, err := s.subject(ctx, selection)
	if err != nil {
		return nil, err
	}
	for _, id := range selection.Find(name) {
		if table.Has(id) {
			function := functionOf(selection, table, id)
			return &function, nil
		}
	}
	return nil, nil
}

// A Detail is one function's callers, callees and lines. Its shares are of the whole selection.
type Detail struct {
	Name
	ShortName string      `json:"shortName"`
	Symbol    string      `json:"symbol"`
	Next      string      `json:"next"` // what to drop to learn more of its module
	Self      float64     `json:"self"`
	Total     float64     `json:"total"`
	Unit      string      `json:"unit"` // of the lines' amounts; empty if they are numbers of samples
	Callers   []Neighbour `json:"callers"`
	Callees   []Neighbour `json:"callees"`
	Lines     []Line      `json:"lines"`
}

// A Neighbour is a caller or a callee.
type Neighbour struct {
	Name
	Traits view.Traits `json:"traits"`
	Share  float64     `json:"share"`
}

// A Line is a source line's shares, and the amounts that they stand for.
type Line struct {
	File  string  `json:"file"`
	Line  int32   `json:"line"`
	Self  float64 `json:"self"`
	Total float64 `json:"total"`

	SelfAmount  int64 `json:"selfAmount"`
	TotalAmount int64 `json:"totalAmount"`
}

// GetDetail describes the request's subject. It is nil if the recording has none of that name.
func GetDetail(ctx context.Context, s Scene) (*Detail, error) {
	selection, err := s.drawn(ctx)
	if err != nil {
		return nil, err
	}
	name, err := s.subject(ctx, selection)
	if err != nil {
		return nil, err
	}
	d, err := s.detail.get(func() (*view.Detail, error) { return view.Describe(ctx, selection, name) }, selection, name)
	if d == nil {
		return nil, err
	}
	heaviest := &Request{Count: maxChoices}
	neighbour := func(n view.Neighbour) Neighbour {
		return Neighbour{nameOf(selection, n.Function), n.Traits, selection.Share(n.Weight)}
	}
	function := selection.Profile.Functions[d.Function]
	detail := &Detail{
		Name: nameOf(selection, d.Function), ShortName: view.ShortName(&function), Symbol: function.Symbol,
		Next: nextStep(selection.Profile, &selection.Profile.Modules[function.Module]),
		Self: selection.Share(d.Self), Total: selection.Share(d.Total),
		Callers: window(d.Callers, heaviest, neighbour).Rows, Callees: window(d.Callees, heaviest, neighbour).Rows,
		Lines: make([]Line, len(d.Lines)),
	}
	if view.Noun(selection.Profile) == "record" {
		detail.Unit = cmp.Or(selection.Profile.Events[selection.Event].Unit, "count")
	}
	for i, line := range d.Lines {
		self, total := line.SelfSamples, line.TotalSamples
		if detail.Unit != "" {
			self, total = line.Self, line.Total
		}
		detail.Lines[i] = Line{line.File, line.Line, selection.Share(line.Self), selection.Share(line.Total), self, total}
	}
	return detail, nil
}
