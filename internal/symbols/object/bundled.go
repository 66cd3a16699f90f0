package object

import (
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/gsym"
)

// A file of a symbol bundle has a section's contents under its name with this in front. docs/symbol-bundles.md lists them.
const bundledPrefix = ".symdrop"

const (
	gsymSection    = ".gsym"
	detailsSection = ".details"
	goSection      = ".gopclntab"
)

// bundled is a file of a symbol bundle. Each of its parts is inflated when it is first needed.
type bundled struct {
	*image
	table func() *gsym.Table
	marks [markCount]func() ([]uint64, error)
}

func newBundled(o *Object) *bundled {
	at := slices.IndexFunc(o.images, func(m *image) bool { return m.Bundled != nil })
	if at < 0 {
		return nil
	}
	b := &bundled{image: o.images[at]}
	b.table = sync.OnceValue(func() *gsym.Table {
		data, _, dataErr := o.bundledSection(b.image, gsymSection)
		details, _, detailsErr := o.bundledSection(b.image, detailsSection)
		if dataErr != nil || detailsErr != nil {
			return nil
		}
		table, err := gsym.Open(data, details)
		if err != nil {
			o.notes.add(finding.DamagedPart, err.Error())
			return nil
		}
		return table
	})
	for mark := range marks {
		b.marks[mark] = sync.OnceValues(func() (addresses []uint64, err error) {
			data, address, err := o.bundledSection(b.image, marks[mark].section)
			for c := cursor.New("marks", data, o.Order()); c.Len() > 0; {
				address += c.ULEB()
				addresses = append(addresses, address)
			}
			return addresses, err
		})
	}
	return b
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
