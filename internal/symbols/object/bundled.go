package object

import (
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/gsym"
)

// A file of a symbol bundle has a section's contents under its name with this in front. docs/symbol-bundles.md lists them.
const bundledPrefix = ".symdrop"

const (
	gsymSection      = ".gsym"
	detailsSection   = ".details"
	startsSection    = ".starts"
	undecodedSection = ".undecoded"
	targetsSection   = ".targets"
	goSection        = ".gopclntab"
)

// bundled is a file of a symbol bundle. Each of its parts is inflated when it is first needed.
type bundled struct {
	*image
	table func() *gsym.Table
	marks [markCount]func() addressSet

	starts, undecoded func() addressSet
	targets           func() map[uint64]uint64 // by return address
}

func newBundled(o *Object) *bundled {
	at := slices.IndexFunc(o.images, func(m *image) bool { return m.Bundled != nil })
	if at < 0 {
		return nil
	}
	b := &bundled{image: o.images[at]}
	b.table = sync.OnceValue(func() *gsym.Table {
		details, _, err := o.bundledSection(b.image, detailsSection)
		if err != nil {
			return nil
		}
		var table *gsym.Table
		data, err := b.Seekable(b.Section(bundledPrefix + gsymSection))
		if err == nil {
			table, err = gsym.Open(data, details)
		}
		if err != nil {
			o.notes.add(finding.DamagedPart, err.Error())
			return nil
		}
		return table
	})
	set := func(name string) func() addressSet {
		return sync.OnceValue(func() addressSet {
			data, _, err := o.bundledSection(b.image, name)
			if err != nil {
				return nil
			}
			return readAddresses(data)
		})
	}
	for mark := range marks {
		b.marks[mark] = set(marks[mark].section)
	}
	b.starts, b.undecoded = set(startsSection), set(undecodedSection)
	b.targets = sync.OnceValue(func() map[uint64]uint64 {
		data, address, _ := o.bundledSection(b.image, targetsSection) // without them, a guess is not made
		targets := map[uint64]uint64{}
		for c := cursor.New("call targets", data, o.Order()); c.Len() > 0; {
			address += c.ULEB()
			targets[address] = c.ULEB()
		}
		return targets
	})
	return b
}

// BundledStart says whether an instruction starts at an address, if a bundle stands for the code and tells.
func (o *Object) BundledStart(virtual uint64) code.Answer {
	if o.hasCode || !o.runnable || len(o.bundled.starts()) == 0 || o.bundled.undecoded().has(virtual) != code.No {
		return code.Unknown
	}
	return o.bundled.starts().has(virtual)
}

// BundledTarget returns where the call before a return address leads. A bundle keeps those into code that has no unwind tables.
func (o *Object) BundledTarget(returnAddress uint64) (target uint64, ok bool) {
	if o.bundled != nil {
		target, ok = o.bundled.targets()[returnAddress]
	}
	return target, ok
}

// bundledSection returns what a bundle keeps under a name, with its address. Damage is also noted.
func (o *Object) bundledSection(m *image, name string) (data []byte, virtual uint64, err error) {
	s := m.Section(bundledPrefix + name)
	if s == nil {
		return nil, 0, nil
	}
	if data, err = m.Data(s); err != nil {
		o.notes.add(finding.DamagedPart, err.Error())
	}
	return data, s.Address, err
}

// bundledTable returns a bundle's names and lines, unless the other files have as much.
func (o *Object) bundledTable() *gsym.Table {
	if o.bundled == nil || o.debug != nil || o.hasCode && !o.bundled.Bundled.Lines {
		return nil
	}
	return o.bundled.table()
}
