package session

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
)

// A FileStatus says what a file was taken for, and what it is used for or why it is not.
type FileStatus struct {
	Name    string `json:"name"`
	Parent  string `json:"parent"` // the archive that holds it
	Ticket  int    `json:"ticket"`
	Size    int64  `json:"size"`
	Kind    string `json:"kind"`
	BuildID string `json:"buildId"`
	Symbols bool   `json:"symbols"` // it can be assigned to a module
	Used    bool   `json:"used"`
	Failed  bool   `json:"failed"`
	Note    string `json:"note"`
	// Unknown says that it is of no known format, and Source that it is taken for source code.
	Unknown bool `json:"unknown"`
	Source  bool `json:"source"`
}

// The Kinds of the files that are of no known format.
const (
	Unrecognised = "unrecognised"
	SourceCode   = "source code"
)

// Files lists every file, the members of archives too, in order of name. What is used shows once Open has run.
func (s *Session) Files() []FileStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	uses := match.Uses{}
	folders := map[string]*catalog.File{} // that are recordings
	named := map[int]bool{}               // by ticket
	for _, recording := range s.current.library.OfKind(catalog.Recording) {
		if folder := path.Dir(recording.Name); recording.Format.Folder && folder != "." {
			folders[folder] = recording
		}
		if st := s.states[recording.ID()]; st != nil {
			st.addUses(uses, recording)
			named[recording.Ticket()] = named[recording.Ticket()] || st.namedFrom == s.current
			s.addSourceUses(uses, st)
		}
	}
	statuses := make([]FileStatus, len(s.current.files))
	for i, f := range s.current.files {
		use, known := uses[f.ID()]
		if whole := folders[path.Dir(f.Name)]; whole != nil && f.Format == nil && !known {
			use, known = partOf(whole), true
		}
		status := FileStatus{Name: f.Name, Ticket: f.Ticket(), Size: f.Size, Kind: kindOf(f), Used: use.Used, Failed: use.Failed, Note: use.Note.String()}
		switch problem := problemOf(f); {
		case use.Failed:
			status.Note = sentence(status.Note)
		case problem != nil:
			// An empty file is no fault where it is a part of a recording or lies in an archive.
			if empty := errors.Is(problem, catalog.ErrEmpty); !empty || !use.Used {
				status.Failed, status.Note = !empty || f.Parent == nil, strings.TrimSpace(sentence(problem.Error())+" "+status.Note)
			}
		case !known:
			kind, used := defaultUse(f, named[f.Ticket()])
			status.Used, status.Note = used, finding.Finding{Kind: kind}.String()
		}
		status.Unknown, status.Source = status.Kind == Unrecognised, status.Kind == SourceCode
		if f.Parent != nil {
			status.Parent = f.Parent.Name
		}
		if f.ELF != nil {
			status.BuildID = f.ELF.BuildID
		}
		status.Symbols = f.ELF != nil && !f.ELF.SplitDWARF || f.Is(catalog.KernelSymbols)
		statuses[i] = status
	}
	return statuses
}

func (st *state) addUses(uses match.Uses, recording *catalog.File) {
	if st.result != nil {
		for id, use := range st.result.Uses {
			if !uses[id].Used {
				uses[id] = use
			}
		}
	}
	if st.asked != nil {
		for _, part := range st.asked.parts {
			uses[part.ID()] = partOf(recording)
		}
	}
	if st.failure != nil {
		uses[recording.ID()] = match.Failure(st.failure)
	} else if st.result != nil {
		uses[recording.ID()] = match.Use{Used: true, Note: finding.Finding{Kind: finding.OpenedRecording, Count: int64(st.result.Profile.Samples.Len())}}
	}
}

func partOf(recording *catalog.File) match.Use {
	return match.Use{Used: true, Note: finding.Finding{Kind: finding.PartOfRecording, Other: recording.Name}}
}

func problemOf(f *catalog.File) error {
	switch {
	case f.Problem != nil:
		return f.Problem
	case f.ELF != nil:
		return f.ELF.Damage
	case f.Is(catalog.Unsupported) && !f.Packaged:
		return fmt.Errorf("it is a %s: %s", f.Format.Name, f.Format.Advice)
	}
	return nil
}

// defaultUse describes a file that no recording has taken or refused.
func defaultUse(f *catalog.File, named bool) (note finding.Kind, used bool) {
	switch {
	case f.Unfinished:
		return finding.IsUnfinishedPackage, true
	case f.Archive != "":
		return finding.IsArchive, true
	case isSourceCode(f):
		return finding.SourceNotNeeded, false
	case f.Format == nil && f.Text:
		return finding.IsStacklessText, false
	case f.Format == nil:
		return finding.IsUnrecognised, false
	case f.Is(catalog.CollectorList):
		return finding.IsCollectorList, true
	case f.Is(catalog.Recording) && f.Packaged:
		return finding.PackagedRecording, false
	case f.Is(catalog.Recording):
		return finding.UnopenedRecording, false
	case !named:
		return finding.AwaitsRecording, false
	case f.ELF == nil:
		return finding.NotNeeded, false
	case f.ELF.BuildID == "":
		return finding.NameNotNeeded, false
	}
	return finding.BuildNotNeeded, false
}

func kindOf(f *catalog.File) string {
	switch e := f.ELF; {
	case f.Archive != "":
		return f.Archive
	case isSourceCode(f):
		return SourceCode
	case f.Format == nil:
		return Unrecognised
	case e == nil:
		return f.Format.Name
	case e.Bundled:
		return "bundled symbols"
	case e.SplitDWARF:
		return "split DWARF"
	case e.Kernel:
		return "vmlinux"
	case e.KernelModule != "":
		return "kernel module"
	case !e.Runnable:
		return "debug file"
	case e.DWARF:
		return "binary with debug information"
	case e.Symtab:
		return "binary with symbols"
	}
	return "stripped binary"
}

// sentence turns an error's text into a sentence.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// Inputs returns the dropped files by their listed names, each with the source that was given to Add.
func (s *Session) Inputs() map[string]source.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	inputs := map[string]source.Source{}
	for _, f := range s.current.files {
		if f.Parent == nil {
			inputs[f.Name] = f.Input()
		}
	}
	return inputs
}
