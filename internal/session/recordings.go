package session

import (
	"cmp"
	"path"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/model"
)

// A Recording is a file that can be given to Profile.
type Recording struct {
	Name   string     `json:"name"`
	Format string     `json:"format"`
	Kind   model.Kind `json:"kind"`
}

// Recordings lists the recordings, the default first. One that has proved unreadable is left out, and explained in Files.
func (s *Session) Recordings() []Recording {
	recordings := []Recording{}
	for _, f := range s.readable() {
		recordings = append(recordings, Recording{f.Name, f.Format.Name, formats.Of(f).Capture})
	}
	return recordings
}

// readable puts traces last, because a log often comes along with the recording that matters.
func (s *Session) readable() []*catalog.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := slices.DeleteFunc(slices.Clone(s.current.library.OfKind(catalog.Recording)), func(f *catalog.File) bool {
		return f.Packaged || s.states[f.ID()] != nil && s.states[f.ID()].failure != nil
	})
	rank := func(f *catalog.File) int {
		if formats.Of(f).Capture == model.Trace {
			return 1
		}
		return 0
	}
	name := func(f *catalog.File) string {
		name := f.OwnName()
		if f.Format.Folder { // so that an experiment comes before those of its children, which lie inside it
			name, _ = path.Split(name)
		}
		return name
	}
	slices.SortStableFunc(files, func(a, b *catalog.File) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(name(a), name(b)), cmp.Compare(a.Size, b.Size))
	})
	return files
}
