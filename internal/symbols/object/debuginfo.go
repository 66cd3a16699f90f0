package object

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// debugInfo supplies the DWARF reader with an Object's sections and companions.
type debugInfo struct {
	*dwarf.Data
	object *Object
	image  *image

	lookedUp, gaveLines atomic.Bool

	mu                sync.Mutex
	files             map[*elffile.File]*debugFile
	inflated          []io.Closer
	missingSupplement *Companion
}

// newDebugInfo returns nil if no file has DWARF. Of several that do, it takes a whole one, and then the fullest.
func newDebugInfo(o *Object) *debugInfo {
	var best *image
	for _, m := range o.images {
		info := m.Section(".debug_info")
		switch {
		case !info.HasData():
		case best == nil, best.Damage != nil && m.Damage == nil:
			best = m
		case m.Damage == nil && info.Size > best.Section(".debug_info").Size:
			best = m
		}
	}
	if best == nil {
		return nil
	}
	d := &debugInfo{object: o, image: best, files: map[*elffile.File]*debugFile{}}
	d.Data = dwarf.New(&debugFile{image: best, owner: d}, d)
	return d
}

func (d *debugInfo) InCode(address uint64) bool { return d.object.InCode(address) }

func (d *debugInfo) Supplement(ctx context.Context) dwarf.File {
	wanted, ok := supplementOf(d.image.File)
	if !ok {
		return nil
	}
	var found *elffile.File
	if finder := d.object.finder; finder != nil {
		found = finder.ByBuildID(ctx, wanted.BuildID)
	}
	if found != nil {
		d.setMissingSupplement(nil)
		return d.companion(found)
	}
	d.setMissingSupplement(&wanted)
	return nil
}

func (d *debugInfo) setMissingSupplement(c *Companion) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.missingSupplement = c
}

// supplementOf reads dwz's link, or the standard one of DWARF 5.
func supplementOf(f *elffile.File) (Companion, bool) {
	if link, _ := f.Data(f.Section(".gnu_debugaltlink")); len(link) > 0 { // an unreadable link is none
		c := cursor.New("", link, f.Order)
		return Companion{Supplement, c.CString(), hex.EncodeToString(c.Rest())}, c.Err() == nil
	}
	link, ok := f.DebugSup()
	return Companion{Supplement, link.Name, link.Checksum}, ok && !link.IsSupplement
}

func (d *debugInfo) SplitFiles(ctx context.Context, name string) iter.Seq[dwarf.File] {
	return func(yield func(dwarf.File) bool) {
		if d.object.finder == nil {
			return
		}
		for f := range d.object.finder.SplitDWARF(ctx, name) {
			if !yield(d.companion(f)) {
				return
			}
		}
	}
}

func (d *debugInfo) companion(f *elffile.File) *debugFile {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[f] == nil {
		d.files[f] = &debugFile{image: newImage(f), owner: d}
	}
	return d.files[f]
}

func (d *debugInfo) missing() []Companion {
	var all []Companion
	d.mu.Lock()
	if d.missingSupplement != nil {
		all = append(all, *d.missingSupplement)
	}
	d.mu.Unlock()
	for _, name := range d.MissingSplitFiles() {
		all = append(all, Companion{Kind: SplitDWARF, Name: name})
	}
	return all
}

func (d *debugInfo) close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range d.inflated {
		err = errors.Join(err, file.Close())
	}
	d.inflated = nil
	return err
}

// A debugFile keeps the sections that it has opened, so that a cancelled lookup does not inflate them twice.
type debugFile struct {
	image  *image
	owner  *debugInfo
	opened sync.Map // from name to source.Source
}

func (f *debugFile) Order() cursor.Order { return f.image.Order }

func (f *debugFile) Section(ctx context.Context, name string) (source.Source, error) {
	if contents, ok := f.opened.Load(name); ok {
		return contents.(source.Source), nil
	}
	m := f.image
	s := m.Section(name)
	if name == ".debug_info.dwo" { // GCC puts each type unit in a section of this name too, ahead of the real one
		for i := range m.Sections {
			if m.Sections[i].Name == name {
				s = &m.Sections[i]
			}
		}
	}
	contents, err := m.Contents(ctx, s, f.owner.object.scratch)
	if err != nil {
		return nil, err
	}
	if inScratch, ok := contents.(io.Closer); ok {
		f.owner.mu.Lock()
		f.owner.inflated = append(f.owner.inflated, inScratch)
		f.owner.mu.Unlock()
	}
	if contents, err = m.relocated(ctx, s, contents); err == nil {
		f.opened.Store(name, contents)
	}
	return contents, err
}
