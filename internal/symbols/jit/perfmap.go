package jit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
)

// IsMap reports whether a file starts like a perf map.
func IsMap(head []byte) bool {
	return textfile.Mostly(head, func(line []byte) bool {
		start, size, name, ok := parseMapLine(line)
		if !ok || size >= 1<<28 || start < 1<<20 || size > start/4 || start >= 1<<56 {
			return false
		}
		// A hex dump and the output of `nm -S` start with two numbers too.
		word, _ := textfile.Field(name)
		_, isNumber := textfile.Hex(word)
		return (!isNumber || len(word) == len(name)) && (len(word) > 1 || len(name) == 1)
	})
}

// parseMapLine reads "START SIZE NAME". Java writes the numbers with 0x, and other runtimes without.
func parseMapLine(line []byte) (start, size uint64, name []byte, ok bool) {
	first, rest := textfile.Field(line)
	second, name := textfile.Field(rest)
	start, hasStart := textfile.Hex(first)
	size, hasSize := textfile.Hex(second)
	if !hasStart || !hasSize || size > ^start {
		return 0, 0, nil, false
	}
	return start, size, name, len(name) > 0
}

const (
	maxMapLines = 5_000_000
	maxMapNames = 512 << 20

	// No mail program or terminal wraps lines at fewer columns than this.
	narrowestWrap = 60
)

// ReadMap reads a perf-PID.map. A title above it is skipped, and any other line with a Warning.
// A name that may be cut, by wrapping or by the file's end, is withheld, and still hides the older code at its place.
func ReadMap(ctx context.Context, src source.Source) (*Table, error) {
	table := &Table{laterWins: true}
	lines := textfile.NewReader(ctx, src, task.Step{Action: finding.ReadingPerfMap})
	names := budget.Budget(maxMapNames)
	damage := finding.Finding{Kind: finding.PerfMapDamaged}
	withhold := func() {
		table.loads[len(table.loads)-1].name = ""
		damage.Total++
	}
	previous := 0 // the length of the line before, if it gave a name
	for line := range lines.Lines {
		start, size, name, ok := parseMapLine(line.Body)
		switch {
		case ok && size > 0:
			if len(table.loads) >= maxMapLines || !names.Spend(int64(len(name))) {
				return nil, fmt.Errorf("it has more than %d million lines or %d MiB of names, which is the limit for a perf map", maxMapLines/1_000_000, maxMapNames>>20)
			}
			if count := len(table.loads); count == cap(table.loads) { // append alone grows large slices by a quarter at a time
				table.loads = slices.Grow(table.loads, min(count, maxMapLines-count))
			}
			table.loads, previous = append(table.loads, load{start: start, end: start + size, name: string(name)}), len(line.Text)
			continue
		case ok, len(line.Body) == 0, len(table.loads) == 0 && size == 0:
		default:
			damage.Count, damage.At = damage.Count+1, cmp.Or(damage.At, int64(line.Number))
			if previous > 0 && size == 0 && previous+len(line.Body) >= narrowestWrap {
				withhold()
			} else if size > 0 { // its name went to the next line
				table.loads = append(table.loads, load{start: start, end: start + size})
				withhold()
			}
		}
		previous = 0
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(table.loads) == 0 {
		return nil, errors.New("it lists no code")
	}
	if previous > 0 && lines.Unterminated() {
		withhold()
		table.Warning = finding.Finding{Kind: finding.PerfMapCut}
	}
	if damage.Count > 0 {
		table.Warning = damage
	}
	table.index()
	return table, nil
}
