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
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A foldedLine is the samples that read the same.
type foldedLine struct {
	comm   uint32 // a word
	phrase uint32
	weight int64
}

// A folder numbers the distinct names, and calls them words. Word 0 is empty.
// A phrase is the words of a stack, root first. Stacks share one if they differ only in addresses within functions.
type folder struct {
	selection        *view.Selection
	text             []byte   // the words end to end, each with its semicolon, and then shortWord bytes to spare
	starts           []int    // of each word in text, with one more for the end
	functions, comms []uint32 // the word of each function and of each thread
	cut              uint32
	phrases          intern.Lists[uint32]

	// Unless the query rewrites stacks: the words of every place end to end, outermost first, and where each place's start.
	placeWords, placeStarts []uint32
	frames                  []view.Frame
}

// writeFolded writes lines in the order of their first samples, which is as repeatable as sorting them, and free.
func writeFolded(ctx context.Context, out *output, r request) error {
	f := newFolder(r)
	phraseOf, err := f.phraseStacks(ctx)
	if err != nil {
		return err
	}
	lines, err := f.sum(ctx, phraseOf)
	if err != nil {
		return err
	}
	return writeAll(ctx, out, lines, func() func([]byte, foldedLine) []byte { return f.appendLine })
}

func newFolder(r request) *folder {
	p := r.Profile
	f := &folder{selection: r.Selection}
	words := make([]string, 0, len(p.Functions)+len(p.Threads)+2)
	ids := make(map[string]uint32, cap(words))
	word := func(name string) uint32 {
		return intern.Value(ids, &words, strings.ReplaceAll(escape.Terminal(name), ";", ":"))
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
	words[0] = "[unknown]"
	f.text, f.starts = []byte(strings.Join(append(words, strings.Repeat(" ", shortWord)), ";")), make([]int, len(words)+1)
	for i, word := range words {
		f.starts[i+1] = f.starts[i] + len(word) + 1
	}
	return f
}

// phraseStacks returns each stack's phrase.
func (f *folder) phraseStacks(ctx context.Context) ([]uint32, error) {
	const stacksAtOnce = 1 << 10
	count := f.selection.Profile.Stacks.Len()
	phraseOf := make([]uint32, 0, count)
	f.phrases.Reserve(count)
	var words, ends []uint32
	for len(phraseOf) < count {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		words, ends = words[:0], ends[:0]
		for id := len(phraseOf); id < count && len(ends) < stacksAtOnce; id++ {
			words = f.appendWords(words, model.StackID(id))
			ends = append(ends, uint32(len(words)))
		}
		phraseOf = f.phrases.InternAll(phraseOf, words, ends)
	}
	return phraseOf, nil
}

func (f *folder) appendWords(words []uint32, stack model.StackID) []uint32 {
	if f.selection.Cut(stack) {
		words = append(words, f.cut)
	}
	if f.placeStarts == nil {
		f.frames = f.selection.Frames(f.frames[:0], stack)
		for _, frame := range slices.Backward(f.frames) {
			words = append(words, f.functions[frame.Function])
		}
		return words
	}
	places, all, starts := f.selection.Profile.Stacks.Locations(stack), f.placeWords, f.placeStarts
	for i := len(places) - 1; i >= 0; i-- {
		for at, end := starts[places[i]], starts[places[i]+1]; at < end; at++ {
			words = append(words, all[at])
		}
	}
	return words
}

// A lineTable sums samples by line. Most phrases are seen under one thread name only:
// a table by phrase serves that one, and a hash table the others.
type lineTable struct {
	lines  []foldedLine
	firsts []firstLine // by phrase
	others intern.Pairs
}

type firstLine struct {
	comm, line uint32 // the line plus one
	weight     int64
}

func (f *folder) sum(ctx context.Context, phraseOf []uint32) ([]foldedLine, error) {
	samples := &f.selection.Profile.Samples
	t := lineTable{lines: make([]foldedLine, 0, f.phrases.Len()*3/2), firsts: make([]firstLine, f.phrases.Len())}
	var selected []view.Weighed
	for start, chunk := range samples.Chunks() {
		if err := task.Report(ctx, task.Step{Action: finding.Exporting}, int64(start), int64(samples.Len())); err != nil {
			return nil, err
		}
		selected = f.selection.AppendSelected(selected[:0], start, chunk)
		t.add(selected, phraseOf, f.comms)
	}
	for _, first := range t.firsts {
		if first.line != 0 {
			t.lines[first.line-1].weight = first.weight
		}
	}
	return t.lines, nil
}

func (t *lineTable) add(samples []view.Weighed, phraseOf, comms []uint32) {
	for _, sample := range samples {
		comm, phrase := comms[sample.Thread], phraseOf[sample.Stack]
		switch first := &t.firsts[phrase]; {
		case first.line == 0:
			t.lines = append(t.lines, foldedLine{comm: comm, phrase: phrase})
			*first = firstLine{comm, uint32(len(t.lines)), sample.Weight}
		case first.comm == comm:
			first.weight += sample.Weight
		default:
			id, isNew := t.others.Intern(uint64(phrase), uint64(comm), uint32(len(t.lines)))
			if isNew {
				t.lines = append(t.lines, foldedLine{comm: comm, phrase: phrase})
			}
			t.lines[id].weight += sample.Weight
		}
	}
}

func (f *folder) appendLine(text []byte, line foldedLine) []byte {
	phrase := f.phrases.At(line.phrase)
	if line.comm != 0 || len(phrase) == 0 {
		text = f.spell(text, []uint32{line.comm})
	}
	text = f.spell(text, phrase)
	text[len(text)-1] = ' '
	return append(strconv.AppendInt(text, line.weight, 10), '\n')
}

// shortWord is how much is copied of any shorter word too, since a copy of fixed size needs no call and no branch.
const shortWord = 48

func (f *folder) spell(text []byte, words []uint32) []byte {
	all, starts := f.text, f.starts
	for _, word := range words {
		start, end, at := starts[word], starts[word+1], len(text)
		if end-start > shortWord || cap(text)-at < shortWord {
			text = append(text, all[start:end]...)
			continue
		}
		short := [shortWord]byte(all[start:])
		*(*[shortWord]byte)(text[at : at+shortWord]) = short
		text = text[:at+end-start]
	}
	return text
}
