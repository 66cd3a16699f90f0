// Package symbolize names the stacks in a recording from whatever symbol files come with it.
//
// Add files to a Session in any order, packed or not; their content decides what each is. Then ask for a Profile.
// A frame is named only where the files support it. Otherwise it gives a reason, and its module says what is missing.
package symbolize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/files/disk"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view"
)

// ErrNoRecording means that none of the files is a readable recording. Session.Files tells what each was taken for.
var ErrNoRecording = session.ErrNoRecording

// Options configure a Session. The zero value is fine.
type Options struct {
	// TempDir is where archives and compressed sections are unpacked. The default is os.TempDir.
	TempDir string
}

// A Session is a set of files. It is safe for concurrent use.
type Session struct {
	scratch *disk.Scratch
	core    *session.Session
}

// NewSession returns an empty session. Close it to free its temporary file.
func NewSession(options Options) *Session {
	scratch := &disk.Scratch{Folder: options.TempDir}
	return &Session{scratch, session.New(scratch)}
}

// Close waits for calls in progress, and frees the session's temporary file. Its profiles stay usable.
// Add, AddPath and Profile then fail with [fs.ErrClosed].
func (s *Session) Close() error { return errors.Join(s.core.Close(), s.scratch.Close()) }

// Add adds a file under a name, which may have folders separated by slashes. The data must stay readable until Close.
// A bad file is no error: Files explains it, and the others stay usable.
func (s *Session) Add(ctx context.Context, name string, data io.ReaderAt, size int64) error {
	if name == "" || size < 0 {
		return fmt.Errorf("add %q of %d bytes: %w", name, size, fs.ErrInvalid)
	}
	return s.core.Add(ctx, []catalog.Input{{Name: name, Data: io.NewSectionReader(data, 0, size)}})
}

// A File is something that was added, or a member of an archive that was.
type File struct {
	Name    string // a member's is like "ticket.zip/lib/libfoo.so"
	Kind    string // what it was taken for, in words for people
	BuildID string
	Used    bool   // by a profile that was made
	Failed  bool   // it is empty, cut or damaged
	Note    string // what it is used for, or why it is not

	Archive string // the Name of the archive that holds it, if one does
	Unknown bool   // it is of no kind that symdrop knows, though it may serve as source text
}

// Files yields every file, in order of name.
func (s *Session) Files() iter.Seq[File] {
	return func(yield func(File) bool) {
		for _, f := range s.core.Files() {
			if !yield(File{f.Name, f.Kind, f.BuildID, f.Used, f.Failed, f.Note, f.Parent, f.Unknown}) {
				return
			}
		}
	}
}

// Recordings returns the names of the files that are recordings, the default one first.
func (s *Session) Recordings() (names []string) {
	for _, r := range s.core.Recordings() {
		names = append(names, r.Name)
	}
	return names
}

// ProfileOptions choose a recording, and settle what it leaves open. The zero value is fine.
type ProfileOptions struct {
	// Recording is one of Session.Recordings. The default is the first.
	Recording string
	// Assign gives files to modules, from Module.Key to File.Name. A file of another build-id is still refused.
	Assign map[string]string
	// KernelSlide is the KASLR offset, which overrides what the recording says.
	KernelSlide *uint64
	// Tasks gives a kernel dump a sample for each task, in place of one for each processor.
	Tasks bool
}

// Profile reads a recording and names all that the files allow. Call it again after adding more files.
func (s *Session) Profile(ctx context.Context, options ProfileOptions) (*Profile, error) {
	result, err := s.core.Open(ctx, options.Recording, options.choices())
	if err != nil {
		return nil, err
	}
	return s.profile(result, options), nil
}

// Merge is Profile for several of Session.Recordings as one, such as the files of perf record --switch-output or a folder of
// pprof files. Without names it takes all that have samples, or only those that were added by themselves if there are several.
// It fails if their events differ. A trace or a dump is left out with a warning, and options.Recording is not used.
func (s *Session) Merge(ctx context.Context, recordings []string, options ProfileOptions) (*Profile, error) {
	result, err := s.core.Merge(ctx, "", recordings, options.choices())
	if err != nil {
		return nil, err
	}
	return s.profile(result, options), nil
}

func (o ProfileOptions) choices() session.Choices {
	choices := session.Choices{Assign: o.Assign}
	if o.KernelSlide != nil {
		choices.KernelSlide = new(*o.KernelSlide)
	}
	return choices
}

func (s *Session) profile(result *session.Result, options ProfileOptions) *Profile {
	named := result.Profile.WithoutTailCalls().TasksOrProcessors(options.Tasks)
	return &Profile{session: s, named: named, whole: result.Profile, tasks: options.Tasks, code: result, refused: &result.Refused, query: &view.Query{}}
}
