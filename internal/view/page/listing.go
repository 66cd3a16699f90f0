package page

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/listing"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/view"
)

// ListingOptions choose a listing: that of the request's function, or of one frame of a dump.
type ListingOptions struct {
	Place  *model.LocationID `json:"place,omitempty"`
	Body   int               `json:"body,omitempty"` // index in Listing.Bodies
	Syntax string            `json:"syntax,omitempty"`
	// File and Line are the selected source line.
	File string `json:"file,omitempty"`
	Line int32  `json:"line,omitempty"`
}

// A Listing is some rows of a function's disassembly.
type Listing struct {
	Rows[Instruction]
	Unavailable string `json:"unavailable"` // why there are no rows
	Note        string `json:"note"`
	// Bodies are the function itself and those into which it was inlined, hottest first.
	Bodies      []Neighbour `json:"bodies"`
	HasSyntaxes bool        `json:"hasSyntaxes"`
	Hot         []int       `json:"hot"`      // the rows with samples, hottest first; for a frame, its own
	LineRow     int         `json:"lineRow"`  // the hottest or first row of the selected line, or -1
	Heaviest    float64     `json:"heaviest"` // the greatest Total
	Digits      int         `json:"digits"`   // of an address
}

// An Instruction is a row of a listing.
type Instruction struct {
	Address   string  `json:"address"`
	Bytes     string  `json:"bytes"`
	Arrows    string  `json:"arrows"`
	Text      string  `json:"text"`
	Reference string  `json:"reference"` // the name of what it calls, jumps to or uses
	Target    int     `json:"target"`    // the row to which it jumps, or -1
	Samples   int64   `json:"samples"`
	Self      float64 `json:"self"`
	Total     float64 `json:"total"`
	Current   bool    `json:"current"` // a thread of a dump is here

	// File and Line are those of the innermost call, and Inlined is its name if it was inlined.
	File    string `json:"file"`
	Line    int32  `json:"line"`
	Inlined string `json:"inlined"`
	// OwnFile and OwnLine are the line of the function that was asked for. Foreign says that this is not its code.
	OwnFile string `json:"ownFile"`
	OwnLine int32  `json:"ownLine"`
	Foreign bool   `json:"foreign"`
}

// decoded is a whole listing, which is kept while the page scrolls through it.
type decoded struct {
	bodies   []*listing.Body
	body     *listing.Body
	function model.Function
	rows     []listing.Row
	arrows   []string
	hot      []int
}

// GetListing disassembles the request's subject. The files may be nil.
func GetListing(ctx context.Context, s Scene, files listing.Files, o ListingOptions) (Listing, error) {
	answer := Listing{Rows: Rows[Instruction]{Rows: []Instruction{}}, Bodies: []Neighbour{}, Hot: []int{}, LineRow: -1}
	syntax, err := code.ParseSyntax(o.Syntax)
	if err != nil {
		return answer, err
	}
	selection, err := s.selected(ctx)
	if err != nil {
		return answer, err
	}
	name, place := "", -1
	if o.Place != nil {
		place = int(*o.Place)
	} else if name, err = s.subject(ctx, selection); err != nil {
		return answer, err
	}
	d, err := s.listing.get(func() (*decoded, error) { return decode(ctx, selection, files, name, place, o.Body) }, selection, name, place, o.Body)
	if listing.IsUnavailable(err) {
		answer.Unavailable = err.Error()
		return answer, nil
	} else if err != nil {
		return answer, err
	}
	for _, body := range d.bodies[:min(len(d.bodies), maxChoices)] {
		answer.Bodies = append(answer.Bodies, Neighbour{Name: nameOf(selection, body.Owner), Share: selection.Share(body.Self)})
	}
	answer.Note, answer.HasSyntaxes = d.body.Note(&selection.Profile.Modules[d.body.Module]), d.body.Arch() == code.AMD64
	answer.Hot, answer.Digits = d.hot, len(fmt.Sprintf("%x", d.body.Start+d.body.Size))
	indexes := make([]int, len(d.rows))
	for n := range d.rows {
		row := &d.rows[n]
		indexes[n], answer.Heaviest = n, max(answer.Heaviest, selection.Share(row.Total))
		if own := row.CallOf(d.function); own != nil && o.Line != 0 && own.Line == int(o.Line) && own.File == o.File &&
			(answer.LineRow < 0 || row.Total > d.rows[answer.LineRow].Total) {
			answer.LineRow = n
		}
	}
	answer.Rows = window(indexes, s.Request, func(n int) Instruction { return d.instruction(selection, n, syntax) })
	return answer, nil
}

func decode(ctx context.Context, s *view.Selection, files listing.Files, function string, place, body int) (*decoded, error) {
	all, err := listing.NewBodies(ctx, s, files)
	if err != nil {
		return nil, err
	}
	d := &decoded{hot: []int{}}
	switch {
	case place >= len(s.Profile.Places):
		return nil, fmt.Errorf("there is no place %d", place)
	case place >= 0:
		d.bodies, err = all.Around(ctx, model.LocationID(place))
	default:
		d.bodies, err = all.Of(ctx, function)
	}
	if err != nil {
		return nil, err
	}
	d.body = d.bodies[max(min(body, len(d.bodies)-1), 0)]
	if d.function = s.Profile.Functions[d.body.Owner]; place < 0 {
		d.function = s.Profile.Functions[s.Find(function)[0]]
	}
	if d.rows, err = d.body.Rows(ctx); err != nil {
		return nil, err
	}
	d.arrows = listing.Arrows(d.rows)
	if place >= 0 {
		d.hot = []int{d.body.RowOf(d.rows, model.LocationID(place))}
		return d, nil
	}
	for n := range d.rows {
		if d.rows[n].TotalSamples > 0 && !d.isForeign(n) {
			d.hot = append(d.hot, n)
		}
	}
	slices.SortStableFunc(d.hot, func(a, b int) int {
		return cmp.Or(cmp.Compare(d.rows[b].Self, d.rows[a].Self), cmp.Compare(d.rows[b].Total, d.rows[a].Total))
	})
	d.hot = d.hot[:min(len(d.hot), maxChoices)]
	return d, nil
}

// isForeign reports whether a row is of the function into which the one that was asked for is inlined.
func (d *decoded) isForeign(n int) bool {
	return d.function.Symbol != "" && len(d.rows[n].Calls) > 0 && d.rows[n].CallOf(d.function) == nil
}

func (d *decoded) instruction(s *view.Selection, n int, syntax code.Syntax) Instruction {
	row := &d.rows[n]
	i := Instruction{
		Address: fmt.Sprintf("%x", row.Address), Bytes: fmt.Sprintf("% x", row.Bytes), Arrows: d.arrows[n], Target: -1,
		Samples: row.Samples, Self: s.Share(row.Self), Total: s.Share(row.Total), Foreign: d.isForeign(n),
		Current: s.Profile.Kind != model.Sampled && slices.Contains(d.hot, n),
	}
	i.Text, i.Reference = d.body.Spell(row, syntax)
	i.File, i.Line, i.Inlined = row.Position()
	if own := row.CallOf(d.function); own != nil {
		i.OwnFile, i.OwnLine = own.File, int32(own.Line)
	}
	if target, ok := listing.JumpTarget(d.rows, n); ok {
		i.Target = target
	}
	return i
}
