package report

import (
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

func init() {
	sections["crash"] = section{writeCrash, readCrash}
	sections["variables"] = section{writeVariables, readVariables}
}

func writeCrash(e *encoder, p *model.Profile) {
	threads := indexes(p.Threads, func(t *model.Thread) bool { return t.Cause != model.Cause{} || t.Wait != model.Wait{} })
	tailCalls := indexes(p.Places, func(place *model.Place) bool { return place.Flags&model.TailCall != 0 })
	if len(threads)+len(tailCalls) == 0 {
		return
	}
	e.count(len(threads))
	for _, i := range threads {
		t := &p.Threads[i]
		e.unsigned(i, t.Wait.Mutex)
		e.signed(int64(t.Wait.Owner))
		e.text(t.Cause.Summary, t.Cause.Instruction, t.Cause.Message)
	}
	e.count(len(tailCalls))
	e.unsigned(tailCalls...)
}

func indexes[T any](all []T, wanted func(*T) bool) (found []uint64) {
	for i := range all {
		if wanted(&all[i]) {
			found = append(found, uint64(i))
		}
	}
	return found
}

// entry reads an index, and returns that entry of a table or, after a failure, one to throw away.
func entry[T any](d *decoder, table []T) *T {
	if i := d.ULEB(); i < uint64(len(table)) {
		return &table[i]
	}
	d.Failf("an index is out of range")
	return new(T)
}

func readCrash(d *decoder, p *model.Profile) {
	for n := d.Count(d.ULEB(), 6); n > 0 && d.more(); n-- {
		t := entry(d, p.Threads)
		t.Wait = model.Wait{Mutex: d.ULEB(), Owner: d.int32()}
		t.Cause = model.Cause{Summary: d.text(), Instruction: d.text(), Message: d.text()}
	}
	for n := d.Count(d.ULEB(), 1); n > 0 && d.more(); n-- {
		entry(d, p.Places).Flags |= model.TailCall
	}
}

// writeVariables writes only the values that an export has read for the purpose, never those of an open dump.
func writeVariables(e *encoder, p *model.Profile) {
	threads := indexes(p.Threads, func(t *model.Thread) bool {
		_, saved := t.Values.(*model.SavedValues)
		return saved
	})
	for _, i := range threads {
		frames := p.Threads[i].Values.(*model.SavedValues).Encoded
		e.unsigned(i)
		e.count(len(frames))
		for _, depth := range slices.Sorted(maps.Keys(frames)) {
			e.unsigned(uint64(depth))
			e.bytes([]byte(frames[depth]))
		}
	}
}

func readVariables(d *decoder, p *model.Profile) {
	if p.Kind != model.Dump || d.inBaseline {
		d.Failf("only a dump has variables")
	}
	for d.Len() > 0 && d.more() {
		saved := &model.SavedValues{Encoded: map[int]string{}}
		entry(d, p.Threads).Values = saved
		for n := d.Count(d.ULEB(), 2); n > 0 && d.more(); n-- {
			depth, encoded := int(d.index()), d.bytes()
			if saved.Encoded[depth] = string(encoded); len(encoded) > model.MaxSavedFrame {
				d.Failf("a frame's variables take more than %d MiB", model.MaxSavedFrame>>20)
			}
		}
	}
}
