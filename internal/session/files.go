package session

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/resolve"
)

// A FileStatus says what a file was taken for, and what it is used for or why it is not.
type FileStatus struct {
	Name    string `json:"name"`
	Parent  string `json:"parent"` // the archive that holds it
	Size    int64  `json:"size"`
	Kind    string `json:"kind"`
	BuildID string `json:"buildId"`
	Symbols bool   `json:"symbols"` // it can be assigned to a module
	Used    bool   `json:"used"`
	Failed  bool   `json:"failed"`
	Note    string `json:"note"`
}

// Unrecognised is the Kind of a file that is of no known format.
const Unrecognised = "unrecognised"

// Files lists every file, the members of archives too, in order of name. What is used shows once Profile has run.
func (s *Session) Files() []FileStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	uses := map[*catalog.File]resolve.Use{}
	folders := map[string]*catalog.File{} // that are recordings
	named := false
	for _, recording := range s.current.library.OfKind(identify.Recording) {
		if folder := path.Dir(recording.Name); recording.Format.Folder && folder != "." {
			folders[folder] = recording
		}
		if st := s.states[recording]; st != nil {
			st.addUses(uses, recording)
			named = named || st.namedFrom == s.current
		}
	}
	statuses := make([]FileStatus, len(s.current.files))
	for i, f := range s.current.files {
		use, known := uses[f]
		if whole := folders[path.Dir(f.Name)]; whole != nil && f.Format == nil && !known {
			use, known = partOf(whole), true
		}
		if problem := problemOf(f); problem != nil && !use.Failed {
			// An empty file is no fault where it is a part of a recording or lies in an archive.
			if empty := errors.Is(problem, catalog.ErrEmpty); !empty || !use.Used {
				use.Failed, use.Note = !empty || f.Parent == nil, strings.TrimSpace(sentence(problem.Error())+" "+use.Note)
			}
		} else if !known {
			use = defaultUse(f, named)
		}
		status := FileStatus{Name: f.Name, Size: f.Size, Kind: kindOf(f), Used: use.Used, Failed: use.Failed, Note: use.Note}
		if use.Failed && !strings.HasSuffix(use.Note, ".") {
			status.Note = sentence(use.Note)
		}
		if f.Parent != nil {
			status.Parent = f.Parent.Name
		}
		if f.ELF != nil {
			status.BuildID = f.ELF.BuildID
		}
		status.Symbols = f.ELF != nil && !f.ELF.SplitDWARF || f.Format != nil && f.Format.Kind == identify.KernelSymbols
		statuses[i] = status
	}
	return statuses
}

func (st *state) addUses(uses map[*catalog.File]resolve.Use, recording *catalog.File) {
	for f, use := range st.Uses {
		if !uses[f].Used {
			uses[f] = use
		}
	}
	if st.asked != nil {
		for _, part := range st.asked.parts {
			uses[part] = partOf(recording)
		}
	}
	if st.failure != nil {
		uses[recording] = resolve.Use{Failed: true, Note: st.failure.Error()}
	} else if st.Profile != nil {
		uses[recording] = resolve.Use{Used: true, Note: fmt.Sprintf("A recording of %d samples.", st.Profile.Samples.Len())}
	}
}

func partOf(recording *catalog.File) resolve.Use {
	return resolve.Use{Used: true, Note: "Belongs to " + recording.Name + "."}
}

func problemOf(f *catalog.File) error {
	switch {
	case f.Problem != nil:
		return f.Problem
	case f.ELF != nil:
		return f.ELF.Damage
	case f.Format != nil && f.Format.Kind == identify.Unsupported && !f.Packaged:
		return fmt.Errorf("it is a %s: %s", f.Format.Name, f.Format.Advice)
	}
	return nil
}

// defaultUse describes a file that no recording has taken or refused.
func defaultUse(f *catalog.File, named bool) resolve.Use {
	switch {
	case f.Archive != "":
		return resolve.Use{Used: true, Note: "Its files are listed under it."}
	case f.Format == nil:
		return resolve.Use{Note: "It is not a recording, a symbol file or an archive of any known kind. If it is source code, it is used as that."}
	case f.Format.Kind == identify.CollectorList:
		return resolve.Use{Used: true, Note: "Tells apart files that had one path."}
	case f.Format.Kind == identify.Recording && f.Packaged:
		return resolve.Use{Note: "What lies in a package is not taken for a recording."}
	case f.Format.Kind == identify.Recording:
		return resolve.Use{Note: "A recording that has not been opened."}
	case !named:
		return resolve.Use{Note: "Waiting for a recording."}
	case f.ELF == nil:
		return resolve.Use{Note: "The recording does not need it."}
	case f.ELF.BuildID == "":
		return resolve.Use{Note: "No sampled module needs it. It has no build-id, so only its name could match."}
	}
	return resolve.Use{Note: "No sampled module needs it: none has its build-id, or another file gives the same."}
}

func kindOf(f *catalog.File) string {
	switch e := f.ELF; {
	case f.Archive != "":
		return f.Archive
	case f.Format == nil:
		return Unrecognised
	case e == nil:
		return f.Format.Name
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
