package export

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A foldedLine is the samples of one stack under one thread name.
// Its words are made when they are needed: for a large recording, keeping them would cost more.
type foldedLine struct {
	stack  model.StackID
	comm   uint32 // a word
	weight int64
}

// A folder numbers the distinct names, and calls them words. Word 0 is empty.
type folder struct {
	selection        *view.Selection
	words            []string
	functions, comms []uint32 // the word of each function and of each thread
	cut              uint32

	// Unless the query rewrites stacks: the words of every place end to end, outermost first, and where each place's start.
	placeWords, placeStarts []uint32
	frames                  []view.Frame
}

// writeFolded writes lines in the order of their first samples, which is as repeatable as sorting them, and free.
func writeFolded(ctx context.Context, out *output, r request) error {
	f := newFolder(r)
	lines, err := f.sum(ctx)
	if err == nil {
		lines, err = f.merge(ctx, lines)
	}
	if err != nil {
		return err
	}
	f.words[0] = "[unknown]"
	var words []uint32
	for _, line := range lines {
		words = f.wordsOf(words, line)
		text := out.buf
		for _, word := range words {
			text = append(append(text, f.words[word]...), ';')
		}
		text[len(text)-1] = ' '
		out.buf = append(strconv.AppendInt(text, line.weight, 10), '\n')
		if err := out.spill(); err != nil {
			return err
		}
	}
	return nil
}

func newFolder(r request) *folder {
	p := r.Profile
	f := &folder{selection: r.Selection, words: make([]string, 0, len(p.Functions)+len(p.Threads)+2)}
	ids := make(map[string]uint32, cap(f.words))
	word := func(name string) uint32 {
		return intern.Value(ids, &f.words, strings.ReplaceAll(escape.Terminal(name), ";", ":"))
	}
	word("")
	f.cut = word(view.CutName)
	f.functions = make([]uint32, len(p.Functions))
	for id, name := range distinctNames(p, r.name) {
		f.functions[id] = word(name)
	}
	for _, t := range p.Threads {
		f.comms = append(f.comms, word(t.Comm))
	}
	if reflect.ValueOf(r.Query.Rewrite).IsZero() {
		f.placeWords, f.placeStarts = make([]uint32, 0, 2*len(p.Places)), make([]uint32, len(p.Places)+1)
		for id := range p.Places {
			for _, frame := range slices.Backward(p.Places[id].Frames) {
				f.placeWords = append(f.placeWords, f.functions[frame.Function])
			}
			f.placeStarts[id+1] = uint32(len(f.placeWords))
		}
	}
	return f
}

func (f *folder) sum(ctx context.Context) ([]foldedLine, error) {
	s := f.selection
	samples := &s.Profile.Samples
	lines := make([]foldedLine, 0, s.Profile.Stacks.Len()*5/4)
	// Most stacks are seen under one thread name only. A table by stack serves that one, and a hash table the others.
	type first struct {
		comm, line uint32 // the line plus one
		weight     int64
	}
	firsts := make([]first, s.Profile.Stacks.Len())
	var others intern.Pairs
	var selected []view.Weighed
	for start, chunk := range samples.Chunks() {
		if err := task.Report(ctx, "Exporting", int64(start), int64(samples.Len())); err != nil {
			return nil, err
		}
		selected = s.AppendSelected(selected[:0], start, chunk)
		for _, sample := range selected {
			switch comm, first := f.comms[sample.Thread], &firsts[sample.Stack]; {
			case first.line == 0:
				lines = append(lines, foldedLine{stack: sample.Stack, comm: comm})
				first.comm, first.line, first.weight = comm, uint32(len(lines)), sample.Weight
			case first.comm == comm:
				first.weight += sample.Weight
			default:
				id, isNew := others.Intern(uint64(sample.Stack), uint64(comm), uint32(len(lines)))
				if isNew {
					lines = append(lines, foldedLine{stack: sample.Stack, comm: comm})
				}
				lines[id].weight += sample.Weight
			}
		}
	}
	for _, first := range firsts {
		if first.line != 0 {
			lines[first.line-1].weight = first.weight
		}
	}
	return lines, nil
}

// A wordsHash is a hash of a run of words that can be had from the hashes of its parts, wherever the run is split.
type wordsHash struct{ sum, scale uint32 }

func hashOfWords(words ...uint32) wordsHash {
	const base = 0x9e3779b1
	h := wordsHash{0, 1}
	for _, word := range words {
		h = h.then(wordsHash{uint32(intern.Mix(1, uint64(word))), base})
	}
	return h
}

func (h wordsHash) then(next wordsHash) wordsHash {
	return wordsHash{h.sum*next.scale + next.sum, h.scale * next.scale}
}

// hashes returns a hash of each line's words.
func (f *folder) hashes(ctx context.Context, lines []foldedLine) ([]uint32, error) {
	const linesPerJob = 1 << 13
	hashes := make([]uint32, len(lines))
	if f.placeStarts == nil {
		var words []uint32
		for i, line := range lines {
			if i%linesPerJob == 0 && task.Check(ctx) != nil {
				return nil, ctx.Err()
			}
			words = f.wordsOf(words, line)
			hashes[i] = intern.Hash(words)
		}
		return hashes, nil
	}
	ofPlace := make([]wordsHash, len(f.placeStarts)-1)
	for id := range ofPlace {
		ofPlace[id] = hashOfWords(f.placeWords[f.placeStarts[id]:f.placeStarts[id+1]]...)
	}
	return hashes, task.Parallel(ctx, (len(lines)+linesPerJob-1)/linesPerJob, func(_, job int) error {
		var room [2]uint32
		for i := job * linesPerJob; i < min((job+1)*linesPerJob, len(lines)); i++ {
			h := hashOfWords(f.heading(room[:0], lines[i])...)
			for _, place := range slices.Backward(f.selection.Profile.Stacks.Locations(lines[i].stack)) {
				h = h.then(ofPlace[place])
			}
			hashes[i] = uint32(intern.Mix(0, uint64(h.sum)))
		}
		return nil
	})
}

// merge adds up the lines that read the same, such as those of two addresses in one function.
func (f *folder) merge(ctx context.Context, lines []foldedLine) ([]foldedLine, error) {
	hashes, err := f.hashes(ctx, lines)
	if err != nil {
		return nil, err
	}
	var firsts intern.Pairs // from a hash, and a count of the other lines that have it, to a merged line
	firsts.Reserve(len(lines))
	merged := lines[:0]
	var words, rival []uint32
	var keys [128][2]uint64
	for i, line := range lines {
		if i%len(keys) == 0 {
			ahead := hashes[i:min(i+len(keys), len(hashes))]
			for j, hash := range ahead {
				keys[j][0] = uint64(hash)
			}
			firsts.Fetch(keys[:len(ahead)])
		}
		if i%(1<<14) == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		for clashes := uint64(0); ; clashes++ {
			id, isNew := firsts.Intern(uint64(hashes[i]), clashes, uint32(len(merged)))
			if isNew {
				merged = append(merged, line)
				break
			}
			if words, rival = f.wordsOf(words, line), f.wordsOf(rival, merged[id]); slices.Equal(rival, words) {
				merged[id].weight += line.weight
				break
			}
		}
	}
	return merged, nil
}

// heading appends the words that come before a line's frames.
func (f *folder) heading(words []uint32, line foldedLine) []uint32 {
	if line.comm != 0 {
		words = append(words, line.comm)
	}
	if f.selection.Cut(line.stack) {
		words = append(words, f.cut)
	}
	return words
}

// wordsOf returns a line's words, root first, in the given buffer. There is at least one.
func (f *folder) wordsOf(words []uint32, line foldedLine) []uint32 {
	words = f.heading(words[:0], line)
	if f.placeStarts == nil {
		f.frames = f.selection.Frames(f.frames[:0], line.stack)
		for _, frame := range slices.Backward(f.frames) {
			words = append(words, f.functions[frame.Function])
		}
	} else {
		places, all, starts := f.selection.Profile.Stacks.Locations(line.stack), f.placeWords, f.placeStarts
		for i := len(places) - 1; i >= 0; i-- {
			for at, end := starts[places[i]], starts[places[i]+1]; at < end; at++ {
				words = append(words, all[at])
			}
		}
	}
	if len(words) == 0 {
		return append(words, 0)
	}
	return words
}
