package serve

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Worker is the other end of a Pool. It gets one job at a time, so it keeps its buffers.
type Worker struct {
	Host           Host
	input, content []byte
	parsing        parsing
}

// parsing is what a Worker keeps from one segment of a file to the next.
type parsing struct {
	reading uint64
	parser  *perfdata.Parser
	objects map[model.ModuleID]*object.Object
}

// Do does a job whose input is elsewhere. The result is valid until the next.
func (w *Worker) Do(ctx context.Context, job Job, input source.Source) ([]byte, error) {
	var o order
	if err := json.Unmarshal([]byte(job.Order), &o); err != nil {
		return nil, err
	}
	if o.Parse == nil || o.Parse.Reading != w.parsing.reading {
		w.parsing = parsing{}
	}
	runtime.GC() // it is quick, since little is left of the last job
	if o.Decode != nil {
		w.input = slices.Grow(w.input[:0], o.Decode.InputRoom)
	}
	w.input = slices.Grow(w.input[:0], int(input.Size()))[:input.Size()]
	if err := source.Fill(input, w.input, 0); err != nil {
		return nil, err
	}
	if o.Decode != nil {
		w.content = slices.Grow(w.content[:0], o.Decode.ContentRoom)[:o.Decode.ContentSize]
		return w.content, archive.DecodeBlock(ctx, w.input, w.content)
	}
	c := cursor.New("job", w.input, cursor.Little)
	numbers := readNumbers(&c)
	if o.Parse != nil {
		return w.parse(ctx, o.Parse, numbers)
	}
	part, err := object.LookUpAlone(ctx, w.open(*o.LookUp), w.Host, numbers)
	return encodePart(part), err
}

func (w *Worker) open(f droppedFile) source.Source { return w.Host.File(f.ID, f.Size) }

func (w *Worker) parse(ctx context.Context, o *parseOrder, mappings []uint64) ([]byte, error) {
	p := &w.parsing
	if p.parser == nil {
		*p = parsing{o.Reading, perfdata.NewParser(w.open(o.File)), map[model.ModuleID]*object.Object{}}
	}
	for module, files := range o.Objects {
		if _, known := p.objects[module]; !known {
			opened, err := w.openObject(files)
			if err != nil {
				return nil, err
			}
			p.objects[module] = opened
		}
	}
	digest, err := p.parser.Parse(ctx, perfdata.Segment{From: o.From, Until: o.Until, Mappings: mappings, Objects: p.objects, AddressBits: o.AddressBits})
	for _, opened := range p.objects {
		if opened != nil && opened.HasNotes() {
			return nil, errors.New("a file has notes, which only the first worker can give the user")
		}
	}
	return digest, err
}

// openObject returns nil for no files.
func (w *Worker) openObject(files []droppedFile) (_ *object.Object, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	opened := make([]*elffile.File, len(files))
	for i, f := range files {
		if opened[i], err = elffile.Open(w.open(f)); err != nil {
			return nil, err
		}
	}
	return object.New(opened, nil, w.Host), nil
}
