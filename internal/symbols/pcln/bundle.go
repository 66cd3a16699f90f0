package pcln

import (
	"math"

	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// AppendEdges appends every address at which a Finder's answer may change.
func (t *Table) AppendEdges(edges []uint64) []uint64 {
	for i := range t.count {
		edges = append(edges, t.entry(i), t.entry(i+1))
		f, ok := t.function(t.entry(i))
		for _, table := range []uint32{f.lines, f.files, f.inlineIndexes} {
			for r := t.runs(f, table); ok && r.end < f.end && r.end != math.MaxUint64; r.next() {
				edges = append(edges, r.end)
			}
		}
	}
	return edges
}

// Bytes returns what Reopen needs: the table without any data that follows it, and the address that its entries count from.
func (t *Table) Bytes() (data []byte, text uint64) {
	const maxRecord = 1 << 10
	if t.count == 0 || !t.hasUnits { // the oldest layout has its parts in no order
		return t.data, t.text
	}
	functionsAt := uint64(len(t.data) - len(t.functions))
	return t.data[:min(uint64(len(t.data)), functionsAt+min(t.field(2*t.count-1), math.MaxUint32)+maxRecord)], t.text
}

// Reopen opens what Bytes returned. The table has functions and frame sizes, but no inlined calls.
func Reopen(data []byte, text uint64, f *elffile.File) (*Table, error) {
	t, _, err := parse(data, f)
	if err != nil {
		return nil, err
	}
	t.text = text
	return t, nil
}
