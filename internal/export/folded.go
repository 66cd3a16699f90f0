package export

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
)

func writeFolded(ctx context.Context, out *output, job Job) error {
	p := job.Profile
	twins := twinModules(p)
	var words []string
	for _, f := range p.Functions {
		name := f.Name
		if twins[f.Module] {
			name += " [" + p.Modules[f.Module].Label + "]"
		}
		words = append(words, name)
	}
	for _, t := range p.Threads {
		words = append(words, t.Comm)
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(escape.Terminal(word), ";", ":")
	}
	sorted, ranks := rank(words)

	var pairs intern.Pairs
	var lines intern.Lists[uint32]
	var weights []int64
	var line []uint32
	for first, chunk := range p.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for i, s := range chunk {
			weight, ok := p.Samples.Weight(first+i, p.DefaultEvent)
			if !ok {
				continue
			}
			comm := ranks[len(p.Functions)+int(s.Thread)]
			id, known := pairs.Find(uint64(s.Stack), uint64(comm))
			if !known {
				line = line[:0]
				for _, place := range p.Stacks.Locations(s.Stack) {
					for _, frame := range p.Places[model.LocationID(place)].Frames {
						line = append(line, ranks[frame.Function])
					}
				}
				if sorted[comm] != "" || len(line) == 0 {
					line = append(line, comm)
				}
				slices.Reverse(line)
				if id = lines.Intern(line); int(id) == len(weights) {
					weights = append(weights, 0)
				}
				pairs.Intern(uint64(s.Stack), uint64(comm), id)
			}
			weights[id] += weight
		}
	}
	order := make([]uint32, len(weights))
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(a, b uint32) int { return slices.Compare(lines.At(a), lines.At(b)) })
	for _, id := range order {
		for _, word := range lines.At(id) {
			out.buf = append(append(out.buf, sorted[word]...), ';')
		}
		out.buf[len(out.buf)-1] = ' '
		out.buf = append(strconv.AppendInt(out.buf, weights[id], 10), '\n')
		if err := out.spill(); err != nil {
			return err
		}
	}
	return nil
}

// rank returns the distinct words in order, and where each of the given ones is among them.
func rank(words []string) (sorted []string, ranks []uint32) {
	sorted = slices.Compact(slices.Sorted(slices.Values(words)))
	ranks = make([]uint32, len(words))
	for i, word := range words {
		at, _ := slices.BinarySearch(sorted, word)
		ranks[i] = uint32(at)
	}
	return sorted, ranks
}
