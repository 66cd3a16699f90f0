package object

import (
	"cmp"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A Status says how much an Object's files tell, as far as lookups have shown.
type Status struct {
	Detail  model.Detail
	Missing []Companion  // the files that debug information refers to and the Finder did not have
	Notes   finding.List // about damage and guesses
}

// A Companion is a file that debug information refers to.
type Companion struct {
	Kind    CompanionKind
	Name    string // the path that the build recorded
	BuildID string // of a supplementary file
}

// CompanionKind is a phrase for a kind of companion.
type CompanionKind string

// The kinds of companion.
const (
	Supplement CompanionKind = "dwz file"
	SplitDWARF CompanionKind = "split DWARF file"
)

// notes gathers what Status reports. Workers add to it in any order, so it is kept sorted.
type notes struct {
	mu    sync.Mutex
	found finding.List
}

const maxNotes = 8

func (n *notes) add(kind finding.Kind, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.found.Add(finding.Finding{Kind: kind, Text: text})
	slices.SortFunc(n.found, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Text, b.Text))
	})
	n.found = n.found[:min(len(n.found), maxNotes)]
}

func (n *notes) list() finding.List {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.found)
}

// HasNotes reports whether reading the files so far has given Status anything to tell.
func (o *Object) HasNotes() bool { return len(o.notes.list()) > 0 }

// Status reports on the files. Missing companions and damaged DWARF show only once a Lookup has met them.
func (o *Object) Status() Status {
	for _, m := range o.images {
		if m.Damage != nil {
			o.notes.add(finding.DamagedFile, m.Damage.Error())
		}
	}
	if s := o.main.unsure; s != nil {
		o.notes.add(finding.ModuleLayoutUnknown, s.Name)
	}
	status := Status{Detail: o.detail()}
	if o.debug != nil {
		status.Missing = o.debug.missing()
		if err := o.debug.Damage(); err != nil {
			o.notes.add(finding.DamagedDWARF, err.Error())
		}
	}
	status.Notes = o.notes.list()
	return status
}

func (o *Object) detail() model.Detail {
	if o.Go() != nil || o.bundledTable() != nil && o.bundled.Bundled.Lines || o.debug != nil && (o.debug.gaveLines.Load() || o.debug.Damage() == nil) {
		return model.Lines
	}
	x := o.symbols()
	switch {
	case len(x.pieces()) == 0:
		return model.NoDetail
	case x.tables[0].dynamic:
		return model.ExportedNames
	}
	return model.Names
}
