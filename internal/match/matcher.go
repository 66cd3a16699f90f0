package match

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// Choices are what the user has said about one recording.
type Choices struct {
	Assign      map[string]string `json:"assign,omitempty"` // from a module's key or name to a file's name
	KernelSlide *uint64           `json:"kernelSlide,omitempty"`
}

// A Matcher finds the files of one recording's modules, for naming and for unwinding alike. It is for one goroutine.
type Matcher struct {
	Library *Library      // as the recording's ticket sees it
	File    *catalog.File // the recording's
	Choices Choices

	recording *model.Recording
	facts     model.Facts
	folders   map[string]string         // for each name without a build-id, its folder, or "" if it has several
	sharing   map[string][]model.Module // the sampled modules of each such name

	candidates       map[candidatesKey]*candidates
	clues            *clues
	roles            func() []role
	tallies, earlier map[trial]tally
}

// NewMatcher returns a matcher for the recording in a file. The recording is nil while it is first being read.
func NewMatcher(library *Library, file *catalog.File, recording *model.Recording, choices Choices) *Matcher {
	m := &Matcher{
		Library: library.Ticket(file.Ticket()), File: file, Choices: choices, recording: recording,
		folders: map[string]string{}, sharing: map[string][]model.Module{}, candidates: map[candidatesKey]*candidates{}, tallies: map[trial]tally{},
	}
	if recording == nil {
		return m
	}
	m.roles = sync.OnceValue(func() []role { return findRoles(recording) })
	m.facts = recording.Facts
	seen := map[model.Module]bool{}
	for _, module := range recording.SampledModules() {
		if module.BuildID != "" || module.Kind != model.UserFile {
			continue
		}
		folder := folderOf(module.Path)
		if known, ok := m.folders[module.Name()]; ok {
			folder = commonFolder(known, folder)
		}
		m.folders[module.Name()] = folder
		if module = sameFile(module); !seen[module] {
			seen[module], m.sharing[module.Name()] = true, append(m.sharing[module.Name()], module)
		}
	}
	return m
}

// After returns the matcher for the recording as it was read with this one's answers. Refuted files stay so.
func (m *Matcher) After(recording *model.Recording) *Matcher {
	next := NewMatcher(m.Library, m.File, recording, m.Choices)
	next.earlier = m.tallies
	return next
}

// folderOf returns a path's folder with a slash at its end. A relative one starts with "./", and keeps only what it says for sure.
func folderOf(file string) string {
	folder := path.Dir(file)
	if !path.IsAbs(folder) {
		return "." + strings.TrimSuffix(path.Clean("/"+folder), "/") + "/"
	}
	return strings.TrimPrefix(folder, "/usr") + "/" // distributions have merged /lib into /usr/lib
}

// commonFolder returns the fuller of two spellings of one folder, or "" if they are two folders.
// In one log, glibc prints a program as it was started, "./app", and a sanitizer prints its whole path.
func commonFolder(a, b string) string {
	endsWith := func(whole, part string) bool {
		return strings.HasPrefix(part, "./") && strings.HasSuffix(whole, part[1:])
	}
	switch {
	case a == b || endsWith(a, b):
		return a
	case endsWith(b, a):
		return b
	}
	return ""
}

// Files returns the files that match a module.
func (m *Matcher) Files(ctx context.Context, module model.Module) []*catalog.File {
	return m.match(ctx, module, nil).files
}

// resolve returns the module of a mapping. For one of a zip, that is the library that it shows, and its offset is in that.
func (m *Matcher) resolve(ctx context.Context, mapping model.Mapping) (model.Module, model.Mapping, *catalog.File) {
	module := m.recording.Modules[mapping.Module]
	member, start, contested := m.Library.member(ctx, module, mapping.Offset)
	if member != nil {
		module.Path += "!" + strings.TrimPrefix(member.Name, member.Parent.Name)
		module.Ambiguous = module.Ambiguous || contested && module.BuildID == ""
		mapping.Offset -= start
	}
	return module, mapping, member
}

// Assigned returns the file that the user chose for a module. An ambiguous one must be named by its key.
func (m *Matcher) Assigned(module model.Module) string {
	if file, ok := m.Choices.Assign[keyOf(module)]; ok || module.Ambiguous {
		return file
	}
	return m.Choices.Assign[module.Name()]
}

// keyOf returns a module's name in an assignment. It does not depend on what else was sampled or dropped.
func keyOf(m model.Module) string {
	if m.Ambiguous && m.Inode != 0 {
		return fmt.Sprintf("%s@%d:%d:%d", m.Path, m.Device>>32, uint32(m.Device), m.Inode)
	}
	return m.Path
}
