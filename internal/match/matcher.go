package match

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// Choices are what the user has said about one recording.
type Choices struct {
	Assign      map[string]string `json:"assign,omitempty"` // from a module's key or name to a file's name
	KernelSlide *uint64           `json:"kernelSlide,omitempty"`
}

// A Matcher finds the files of one recording's modules, for naming and for unwinding alike.
type Matcher struct {
	Library *Library      // as the recording's ticket sees it
	File    *catalog.File // the recording's
	Choices Choices

	recording *model.Recording
	facts     model.Facts
	folders   map[string]string // for each name without a build-id, its folder, or "" if it has several
}

// NewMatcher returns a matcher for the recording in a file. The recording is nil while it is first being read.
func NewMatcher(library *Library, file *catalog.File, recording *model.Recording, choices Choices) *Matcher {
	m := &Matcher{Library: library.Ticket(file.Ticket()), File: file, Choices: choices, recording: recording, folders: map[string]string{}}
	if recording == nil {
		return m
	}
	m.facts = recording.Facts
	sampled := make([]bool, len(recording.Modules))
	for _, location := range recording.Locations {
		sampled[recording.Mappings[location.Mapping].Module] = true
	}
	for id, module := range recording.Modules {
		if !sampled[id] || module.BuildID != "" || module.Kind != model.UserFile {
			continue
		}
		folder := folderOf(module.Path)
		if known, seen := m.folders[module.Name()]; seen {
			folder = commonFolder(known, folder)
		}
		m.folders[module.Name()] = folder
	}
	return m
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

func (m *Matcher) match(ctx context.Context, module model.Module, member *catalog.File) verdict {
	switch ext := path.Ext(module.Name()); {
	case module.Kind == model.Anonymous || module.Kind == model.KernelCode:
		return verdict{reason: model.NoFile}
	case member == nil && (ext == ".apk" || ext == ".zip" || ext == ".jar"): // the offsets are the zip's, not the library's
		return verdict{reason: model.NoFile}
	}
	folder, seen := m.folders[module.Name()]
	wanted := request{
		Module: module, machine: m.facts.Arch, release: m.facts.KernelRelease, assigned: m.Assigned(module), sharesName: seen && folder == "",
	}
	var known *catalog.File
	if !module.Ambiguous {
		known = member
	}
	if known == nil && module.BuildID == "" {
		known = m.Library.collectedCopy(ctx, module)
	}
	if known == nil || wanted.assigned != "" {
		return m.Library.match(ctx, wanted)
	}
	wanted.assigned = known.Name
	result := m.Library.match(ctx, wanted)
	if result.how == model.ByUser {
		result.how = model.ByName
	}
	return result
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
