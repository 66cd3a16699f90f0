package store

import (
	"path"

	"github.com/symdrop/symdrop/internal/base/source"
)

// Dropped is a Folder of files that are already listed, as a browser gives them. The zero value is an empty one.
type Dropped struct {
	entries  map[string]Entry
	contents map[string][]Entry // by folder
}

// Add adds a file, and the folders above it.
func (d *Dropped) Add(name string, data source.Source) {
	if d.entries == nil {
		d.entries, d.contents = map[string]Entry{}, map[string][]Entry{}
	}
	for entry := (Entry{Path: path.Clean("/" + name)[1:], Data: data}); entry.Path != "." && entry.Path != ""; entry = (Entry{Path: path.Dir(entry.Path)}) {
		if _, known := d.entries[entry.Path]; known {
			return
		}
		d.entries[entry.Path] = entry
		d.contents[path.Dir(entry.Path)] = append(d.contents[path.Dir(entry.Path)], entry)
	}
}

// List returns what is in a folder.
func (d *Dropped) List(folder string) []Entry { return d.contents[folder] }

// Stat returns the entry at a path.
func (d *Dropped) Stat(name string) (Entry, bool) {
	entry, ok := d.entries[name]
	return entry, ok
}
