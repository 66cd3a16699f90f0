package listing

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/symdrop/symdrop/internal/symbols/code"
)

const (
	// An arrow that is longer, or that finds no free lane, is left out. Its ends still have their marks.
	maxLanes     = 6
	maxArrowRows = 150
)

// An arrow joins the jumps to one row with that row.
type arrow struct {
	target, first, last int
	sources             []int
}

// Arrows draws a listing's jumps in box-drawing characters: for each row, its lanes and then ">" at a target or "─" at a jump.
// All are of one width, which is 0 if there is no jump.
func Arrows(rows []Row) []string {
	arrows, drawn := findArrows(rows), make([]string, len(rows))
	if len(arrows) == 0 {
		return drawn
	}
	cells, used, lanes := make([][maxLanes + 1]rune, len(rows)), make([]uint8, len(rows)), 0
	for _, a := range arrows {
		for _, row := range a.sources {
			cells[row][maxLanes] = cmp.Or(cells[row][maxLanes], map[bool]rune{true: '↑', false: '↓'}[a.target <= row])
		}
		cells[a.target][maxLanes] = '>'
		if a.last-a.first > maxArrowRows {
			continue
		}
		var taken uint8
		for _, mask := range used[a.first : a.last+1] {
			taken |= mask
		}
		if lane := bits.TrailingZeros8(^taken); lane < maxLanes {
			lanes = max(lanes, lane+1)
			for row := a.first; row <= a.last; row++ {
				used[row] |= 1 << lane
			}
			a.draw(cells, maxLanes-1-lane)
		}
	}
	for row := range cells {
		line, across := cells[row][maxLanes-lanes:], false
		for n, cell := range line {
			switch {
			case cell == 0 && across:
				line[n] = '─'
			case cell == 0:
				line[n] = ' '
			case across && n < lanes:
				line[n] = map[rune]rune{'│': '┼', '┌': '┬', '└': '┴', '├': '┼'}[cell]
			default:
				across = cell != '│'
			}
		}
		drawn[row] = string(line)
	}
	return drawn
}

func (a *arrow) draw(cells [][maxLanes + 1]rune, column int) {
	for row := a.first; row <= a.last; row++ {
		cells[row][column] = '│'
	}
	for _, row := range a.sources {
		if cells[row][column] = '├'; cells[row][maxLanes] != '>' {
			cells[row][maxLanes] = '─'
		}
	}
	cells[a.target][column] = '├'
	cells[a.first][column], cells[a.last][column] = '┌', '└'
}

// findArrows returns the shortest first, so that they get the inner lanes.
func findArrows(rows []Row) []*arrow {
	byTarget := map[int]*arrow{}
	for n := range rows {
		target, ok := JumpTarget(rows, n)
		if !ok || target == n {
			continue
		}
		a := byTarget[target]
		if a == nil {
			a = &arrow{target: target, first: target, last: target}
			byTarget[target] = a
		}
		a.first, a.last, a.sources = min(a.first, n), max(a.last, n), append(a.sources, n)
	}
	return slices.SortedFunc(maps.Values(byTarget), func(a, b *arrow) int {
		return cmp.Or(cmp.Compare(a.last-a.first, b.last-b.first), cmp.Compare(a.target, b.target))
	})
}

// JumpTarget returns the row to which row n jumps, if that is in the same function.
func JumpTarget(rows []Row, n int) (int, bool) {
	r := &rows[n]
	if !r.Direct || r.Kind == code.Call || r.Reference.Unlinked {
		return 0, false
	}
	target := RowAt(rows, r.Target)
	return target, r.Target-rows[target].Address < uint64(rows[target].Size())
}
