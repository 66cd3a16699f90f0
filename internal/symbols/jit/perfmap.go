package jit

import (
	"context"
	"errors"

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
	return start, size, name, hasStart && hasSize && len(name) > 0 && size <= ^start
}

// ReadMap reads a perf-PID.map. Lines of any other form are skipped.
func ReadMap(ctx context.Context, src source.Source) (*Table, error) {
	table := &Table{laterWins: true}
	lines := textfile.NewReader(ctx, src, task.Step{Action: finding.ReadingPerfMap})
	for line := range lines.Lines {
		if start, size, name, ok := parseMapLine(line.Body); ok && size > 0 {
			table.loads = append(table.loads, load{start: start, end: start + size, name: string(name)})
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(table.loads) == 0 {
		return nil, errors.New("it lists no code")
	}
	table.index()
	return table, nil
}
