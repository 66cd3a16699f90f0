package page

import (
	"context"
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// Columnar is an answer whose large parts travel as typed arrays.
type Columnar interface{ Columns() map[string]any }

// A Flame is a flame graph's boxes. The first Zoomed+1 are the path to the zoomed one.
type Flame struct {
	Names  []Name `json:"names"`
	Zoomed int    `json:"zoomed"`
	Unit   string `json:"unit"`

	x, width         []float32
	self, total      []float64
	before           []float64 // the share in the baseline; empty without one
	waiting          []float64 // the weight off the processor; empty unless the event is wall time
	parent           []int32
	depth, name, key []uint32
	traits           []uint8
}

// Columns has a number for each box.
func (f Flame) Columns() map[string]any {
	return map[string]any{
		"x": f.x, "width": f.width, "self": f.self, "total": f.total, "before": f.before, "waiting": f.waiting,
		"parent": f.parent, "depth": f.depth, "name": f.name, "key": f.key, "traits": f.traits,
	}
}

// GetFlame lays out the boxes that are at least half a pixel wide.
func GetFlame(ctx context.Context, s Scene) (Flame, error) {
	selection, search, err := s.searched(ctx)
	if err != nil {
		return Flame{}, err
	}
	tree, err := s.flameTree(ctx, selection)
	if err != nil {
		return Flame{}, err
	}
	boxes, err := tree.Flame(ctx, s.Path, 0.5/float64(max(s.Pixels, 1)))
	if err != nil {
		return Flame{}, err
	}
	f := Flame{Zoomed: len(tree.Follow(s.Path)) - 1, Unit: selection.Profile.Events[selection.Event].Unit}
	names := map[model.FunctionID]uint32{}
	for _, box := range boxes {
		name, known := names[box.Function]
		if synthetic := box.Traits&view.Synthetic != 0; synthetic || !known {
			name = uint32(len(f.Names))
			f.Names = append(f.Names, nameOfNode(selection, tree, box.Node))
			if !synthetic {
				names[box.Function] = name
			}
		}
		f.x, f.width = append(f.x, float32(box.X)), append(f.width, float32(box.Width))
		f.self, f.total = append(f.self, float64(box.Self)), append(f.total, float64(box.Total))
		f.parent, f.depth = append(f.parent, int32(box.Parent)), append(f.depth, uint32(box.Depth))
		f.name, f.key = append(f.name, name), append(f.key, uint32(box.Key))
		f.traits = append(f.traits, uint8(traitsOfNode(box.Node, search)))
	}
	if s.baseline == nil {
		waiting, err := tree.Waiting(ctx, boxes)
		for _, weight := range waiting {
			f.waiting = append(f.waiting, float64(weight))
		}
		return f, err
	}
	baseline, _, err := s.compared(ctx)
	if err != nil {
		return Flame{}, err
	}
	other, err := baseline.Tree(ctx, s.direction())
	if err != nil {
		return Flame{}, err
	}
	f.before = tree.SharesIn(other, boxes)
	return f, nil
}

// flameTree has no roots for processes in a comparison, since two recordings do not share those.
func (s Scene) flameTree(ctx context.Context, selection *view.Selection) (*view.Tree, error) {
	if s.baseline != nil {
		return selection.Tree(ctx, s.direction())
	}
	return selection.FlameTree(ctx, s.direction())
}

func (s Scene) searched(ctx context.Context) (*view.Selection, *view.Search, error) {
	selection, err := s.drawn(ctx)
	if err != nil {
		return nil, nil, err
	}
	search, err := selection.Search(ctx, s.Search)
	return selection, search, err
}

func (s Scene) tree(ctx context.Context) (*view.Selection, *view.Tree, *view.Search, error) {
	selection, search, err := s.searched(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	tree, err := selection.Tree(ctx, s.direction())
	return selection, tree, search, err
}

// A Match is what a search found.
type Match struct {
	Share   float64 `json:"share"`
	Literal bool    `json:"literal"`
}

// GetMatch returns the share of the selection that has a matching frame.
func GetMatch(ctx context.Context, s Scene) (Match, error) {
	selection, search, err := s.searched(ctx)
	if err != nil {
		return Match{}, err
	}
	weight, err := selection.MatchedWeight(ctx, search)
	return Match{selection.Share(weight), search.Literal}, err
}

// A Call is a row of the call tree.
type Call struct {
	Name
	Traits view.Traits `json:"traits"`
	ID     uint64      `json:"id"`
	Parent int         `json:"parent"`
	Depth  int         `json:"depth"`
	Open   bool        `json:"open"`
	Leaf   bool        `json:"leaf"`
	Self   float64     `json:"self"`
	Total  float64     `json:"total"`
	Weight int64       `json:"weight"`
}

// CallRows is some visible rows of the call tree.
type CallRows struct {
	Rows[Call]
	Selected  Selected `json:"selected"`
	Frameless float64  `json:"frameless"` // as in Functions
}

// GetCalls returns some rows of the call tree, which is open to the search's matches and to the request's function.
func GetCalls(ctx context.Context, s Scene) (CallRows, error) {
	selection, tree, search, err := s.tree(ctx)
	if err != nil {
		return CallRows{}, err
	}
	functions := selection.Find(s.Function)
	rows, err := s.outline.get(func() ([]view.OutlineRow, error) {
		return s.revealed(ctx, tree, search, functions)
	}, tree, s.Opened, s.Search, s.Function)
	selected := Selected{s.Function, rowOf(rows, functions)}
	return CallRows{window(rows, s.Request, func(row view.OutlineRow) Call {
		name := nameOfNode(selection, tree, row.Node)
		if row.Lighter {
			name = Name{Name: "[lighter calls]"}
		}
		return Call{
			Name: name, Traits: traitsOfNode(row.Node, search),
			ID: row.ID, Parent: row.Parent, Depth: row.Depth, Open: row.Open, Leaf: row.Leaf() && !row.Lighter,
			Self: selection.Share(row.Self), Total: selection.Share(row.Total), Weight: row.Total,
		}
	}), selected, selection.Share(tree.Root.Self)}, err
}

// revealed leaves the last word on each branch to the user.
func (s Scene) revealed(ctx context.Context, tree *view.Tree, search *view.Search, functions []model.FunctionID) ([]view.OutlineRow, error) {
	opened := map[uint64]bool{}
	if search.Active() {
		if err := tree.Reveal(ctx, opened, search.Matches, true); err != nil {
			return nil, err
		}
	}
	maps.Copy(opened, s.Opened)
	rows, err := tree.Outline(ctx, opened)
	if err != nil || len(functions) == 0 || rowOf(rows, functions) >= 0 {
		return rows, err
	}
	if err := tree.Reveal(ctx, opened, func(id model.FunctionID) bool { return slices.Contains(functions, id) }, false); err != nil {
		return nil, err
	}
	maps.Copy(opened, s.Opened)
	return tree.Outline(ctx, opened)
}

// rowOf returns the heaviest row of some functions, or -1.
func rowOf(rows []view.OutlineRow, functions []model.FunctionID) int {
	found := -1
	for i, row := range rows {
		if row.Traits&view.Synthetic == 0 && slices.Contains(functions, row.Function) && (found < 0 || row.Total > rows[found].Total) {
			found = i
		}
	}
	return found
}

// Tracks is some rows of the timeline.
type Tracks struct {
	Rows[view.Track]
	Total int64 `json:"total"`
	// States is how many numbers a pixel has if they are those of Timeline.States, or else 0.
	States   int `json:"states"`
	activity []float32
}

// Columns has two numbers a pixel, for user code and the kernel: for all tracks together, and then for each row.
func (t Tracks) Columns() map[string]any { return map[string]any{"activity": t.activity} }

// GetTracks returns some processes and threads, and their activity if Pixels is not 0.
func GetTracks(ctx context.Context, s Scene) (Tracks, error) {
	timeline, err := s.timeline.get(func() (*view.Timeline, error) {
		selection, err := s.selected(ctx)
		if err != nil {
			return nil, err
		}
		return selection.Timeline(ctx)
	}, s.Query.ForTimeline())
	if err != nil {
		return Tracks{}, err
	}
	t := Tracks{Rows: window(timeline.Tracks, s.Request, func(t view.Track) view.Track { return t }), Total: timeline.Total}
	activity, query := timeline.Activity, s.Query.ForTimeline()
	if timeline.MeasuresWaits() {
		activity, t.States = timeline.States, model.NumberOfWaitKinds
	} else {
		query.From, query.To = 0, 0 // neither the activity nor the order of tracks depends on them
	}
	if s.Pixels > 0 {
		t.activity, err = s.activity.get(func() ([]float32, error) {
			return activity(ctx, s.From, s.To, s.Pixels, t.First, len(t.Rows.Rows))
		}, query, s.From, s.To, s.Pixels, t.First, len(t.Rows.Rows))
	}
	return t, err
}
