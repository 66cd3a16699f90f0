// Package page answers the page's questions with what its viewport needs and no more.
// Each answer has a twin in web/src/ui/api.ts.
package page

import (
	"context"
	"reflect"
	"sync"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/dump"
)

// A Request is the page's state, and the part of a view that is on screen. Each question reads the fields it needs.
type Request struct {
	Recording string     `json:"recording"`
	Baseline  string     `json:"baseline"` // the recording to compare with, if any
	Swapped   bool       `json:"swapped"`  // the baseline is what is drawn, and is compared with the recording
	Query     view.Query `json:"query"`
	Search    string     `json:"search"`
	Function  string     `json:"function"`

	By view.Dimension `json:"by"`

	Inverted bool            `json:"inverted"`
	Path     []view.Key      `json:"path"`   // to the zoomed box
	Pixels   int             `json:"pixels"` // across a flame graph or timeline
	Opened   map[uint64]bool `json:"opened"`
	From     float64         `json:"from"` // the seconds that a timeline shows
	To       float64         `json:"to"`

	Sort    string `json:"sort"`
	Reverse bool   `json:"reverse"`
	First   int    `json:"first"`
	Count   int    `json:"count"`
}

// Rows is a window on a long list.
type Rows[T any] struct {
	Length int `json:"length"` // of the whole list
	First  int `json:"first"`
	Rows   []T `json:"rows"`
}

func window[From, To any](all []From, r *Request, convert func(From) To) Rows[To] {
	first := max(min(r.First, len(all)), 0)
	rows := make([]To, max(min(r.Count, len(all)-first), 0))
	for i := range rows {
		rows[i] = convert(all[first+i])
	}
	return Rows[To]{len(all), first, rows}
}

// A Selected says where in a long list the request's function is.
type Selected struct {
	Function string `json:"function"`
	Row      int    `json:"row"` // -1 if it is in none
}

// A Viewer keeps what was computed for the recording on show and for its baseline. Its zero value is ready.
type Viewer struct {
	mutex           sync.Mutex
	shown, baseline side
}

// A side is what is kept for one profile.
type side struct {
	index     *view.Index
	selection memo[*view.Selection]
	coverage  memo[Coverage]
	timeline  memo[*view.Timeline]
	activity  memo[[]float32]
	processes memo[map[int32]string]
	hottest   memo[string]
	detail    memo[*view.Detail]
	functions memo[[]model.FunctionID]
	changes   memo[[]view.Change]
	outline   memo[[]view.OutlineRow]
	backtrace memo[[]view.BacktraceLine]
	dump      memo[*dump.Dump]
	threads   memo[[]threadRow]
	listing   memo[*decoded]
	parts     memo[[]view.Part]
	stops     memo[[]int]
	scrubbed  memo[[]string]
}

// A memo remembers the latest result, so that scrolling through a list does not compute it again.
type memo[T any] struct {
	key   []any
	value T
}

// get compares pointers by identity, and everything else by value.
func (m *memo[T]) get(compute func() (T, error), key ...any) (T, error) {
	same := m.key != nil
	for i := 0; same && i < len(key); i++ {
		if reflect.TypeOf(key[i]).Kind() == reflect.Pointer {
			same = key[i] == m.key[i]
		} else {
			same = reflect.DeepEqual(key[i], m.key[i])
		}
	}
	if same {
		return m.value, nil
	}
	*m = memo[T]{}
	value, err := compute()
	if err == nil {
		*m = memo[T]{key, value}
	}
	return value, err
}

func (s *side) show(p *model.Profile) {
	if s.index == nil || s.index.Profile != p {
		*s = side{index: view.NewIndex(p)}
	}
}

func (s *side) selectWith(ctx context.Context, q view.Query) (*view.Selection, error) {
	return s.selection.get(func() (*view.Selection, error) { return s.index.Select(ctx, q) }, q)
}

// A Scene is a request with its profiles.
type Scene struct {
	*Request
	*side
	baseline *side // nil without one
}

// Ask answers one question about a profile. The baseline may be nil. Questions wait for each other.
func Ask[Answer any](
	ctx context.Context, v *Viewer, question func(context.Context, Scene) (Answer, error),
	r *Request, shown, baseline *model.Profile,
) (Answer, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.baseline.index != nil && v.baseline.index.Profile == shown && baseline != shown {
		v.shown, v.baseline = v.baseline, v.shown
	}
	v.shown.show(shown)
	scene := Scene{Request: r, side: &v.shown}
	if baseline != nil {
		v.baseline.show(baseline)
		scene.baseline = &v.baseline
	}
	return question(ctx, scene)
}

func (s Scene) selected(ctx context.Context) (*view.Selection, error) {
	return s.selectWith(ctx, s.Query)
}

func (s Scene) baselineOf(ctx context.Context, shown *view.Selection) (*view.Selection, error) {
	return s.baseline.selectWith(ctx, shown.ForBaseline(s.baseline.index.Profile))
}

// compared returns the two sides of a comparison.
func (s Scene) compared(ctx context.Context) (before, after *view.Selection, err error) {
	if after, err = s.selected(ctx); err != nil {
		return nil, nil, err
	}
	if before, err = s.baselineOf(ctx, after); s.Swapped {
		return after, before, err
	}
	return before, after, err
}

// drawn is the selection, or the baseline's if the two are swapped.
func (s Scene) drawn(ctx context.Context) (*view.Selection, error) {
	if s.baseline == nil || !s.Swapped {
		return s.selected(ctx)
	}
	_, after, err := s.compared(ctx)
	return after, err
}

func (s Scene) direction() view.Direction {
	if s.Inverted {
		return view.BottomUp
	}
	return view.TopDown
}

// A Name is how the page shows a function.
type Name struct {
	Name     string `json:"name"`
	FullName string `json:"fullName,omitempty"` // if Name is a short one
	Module   string `json:"module"`
}

func nameOf(s *view.Selection, id model.FunctionID) Name {
	return qualifiedName(s, id, s.Qualifier(id))
}

func qualifiedName(s *view.Selection, id model.FunctionID, qualifier string) Name {
	f := s.Profile.Functions[id]
	name := Name{Name: s.Name(id) + qualifier, Module: s.Profile.Modules[f.Module].Label}
	if name.Name != f.Name+qualifier {
		name.FullName = f.Name + qualifier
	}
	return name
}

func nameOfNode(s *view.Selection, t *view.Tree, n *view.Node) Name {
	if n.Traits&view.Synthetic != 0 {
		return Name{Name: t.Name(n)}
	}
	return nameOf(s, n.Function)
}

func traitsOfNode(n *view.Node, search *view.Search) view.Traits {
	if search.MatchesNode(n) {
		return n.Traits | view.Matched
	}
	return n.Traits
}
