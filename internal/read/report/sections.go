package report

import (
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A section is an optional part that follows the body of version 1. Once released, its name and layout never change.
type section struct {
	// write leaves the section out by writing nothing.
	write func(*encoder, *model.Profile)
	// read is called once the rest of the body is decoded. The profile is validated after the last section.
	read func(*decoder, *model.Profile)
}

// sections is filled by the init functions of the section_*.go files.
var sections = map[string]section{}

// sections writes each with its size and with strings of its own, so that a reader can pass over one that it does not know.
func (e *encoder) sections(p *model.Profile) {
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		part := newEncoder(e.ctx, e.budget)
		sections[name].write(part, p)
		if e.fail(part.err); len(part.out) > 0 {
			e.text(name)
			e.bytes(part.out)
		}
	}
}

func (d *decoder) sections(p *model.Profile) {
	previous := ""
	for d.Len() > 0 && d.more() {
		name, content := d.text(), d.bytes()
		if name <= previous {
			d.Failf("the section %.40q is out of order", name)
		}
		previous = name
		known, ok := sections[name]
		switch {
		case d.Err() != nil:
		case !ok:
			p.Warnings = append(p.Warnings, finding.Finding{Kind: finding.ReportUnknownSection, Text: name})
		default:
			part := d.part(name, content)
			if known.read(part, p); part.Len() > 0 {
				part.Failf("%d bytes are left over", part.Len())
			}
			if err := part.Err(); err != nil {
				d.Failf("%v", err)
			}
		}
	}
}

// part returns a decoder for bytes that have strings of their own.
func (d *decoder) part(name string, content []byte) *decoder {
	return &decoder{
		Cursor: cursor.New(name, content, cursor.Little), ctx: d.ctx, strings: []string{""}, budget: d.budget, memory: d.memory,
		inBaseline: d.inBaseline,
	}
}
