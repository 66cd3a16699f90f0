package session

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/model"
)

// A Recording is a file that can be given to Profile.
type Recording struct {
	Name   string     `json:"name"`
	Format string     `json:"format"`
	Kind   model.Kind `json:"kind"`
	Ticket int        `json:"ticket"`
	Size   int64      `json:"size"`
	// Fingerprint is the same whenever this recording is dropped, under whatever name.
	Fingerprint string `json:"fingerprint"`
}

// Recordings lists the recordings, the default first. One that has proved unreadable is left out, and explained in Files.
func (s *Session) Recordings() []Recording {
	recordings := []Recording{}
	for _, f := range s.readable() {
		recordings = append(recordings, Recording{f.Name, f.Format.Name, formats.Of(f).Capture, f.Ticket(), f.Size, fingerprint(f)})
	}
	return recordings
}

// readable lists the recordings by rank, and then by name.
func (s *Session) readable() []*catalog.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := slices.DeleteFunc(slices.Clone(s.current.library.OfKind(catalog.Recording)), func(f *catalog.File) bool {
		return f.Packaged || s.states[f.ID()] != nil && s.states[f.ID()].failure != nil
	})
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

// rank puts first what the user pointed to, then what is in an archive that the user pointed to, and then what lies in folders.
// Traces come last of each, and unless they were pointed to, last of all: a log often comes along with the recording that matters.
func rank(f *catalog.File) int {
	const pointedTo, inArchive, inFolder = 0, 2, 3
	outermost := f
	for outermost.Parent != nil {
		outermost = outermost.Parent
	}
	folders := strings.Count(outermost.OwnName(), "/")
	if f.Parent == nil && (f.Format.Folder || f.Base == "data") { // the folder is the recording, as after perf record --threads
		folders--
	}
	rank, traceOffset := inFolder, 2
	if folders <= 0 && f.Parent == nil {
		rank, traceOffset = pointedTo, 1
	} else if folders <= 0 {
		rank = inArchive
	}
	if formats.Of(f).Capture == model.Trace {
		rank += traceOffset
	}
	return rank
}
