// Package session is the whole core behind one type: add files in any order, and ask for a recording's profile.
package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve"
	"github.com/symdrop/symdrop/internal/resolve/match"
)

// ErrNoRecording is returned when none of the files is a readable recording.
var ErrNoRecording = errors.New("no recording was found")

// Choices are what the user has said about one recording.
type Choices = resolve.Choices

// A Session is a set of files and the profiles made of them. It is safe for concurrent use.
// Add, Remove, Profile and Close take turns; the other methods never wait for them.
type Session struct {
	catalog *catalog.Catalog
	turn    chan struct{}
	cache   *match.Cache
	closed  bool // guarded by the turn

	mu      sync.Mutex
	current *snapshot
	states  map[*catalog.File]*state // replaced, never changed
}

// A snapshot is the files at one moment.
type snapshot struct {
	files   []*catalog.File
	library *match.Library
	byBase  map[string][]*catalog.File // the files that may be source text
}

// New returns an empty session.
func New(scratch source.Scratch) *Session {
	s := &Session{
		catalog: catalog.New(scratch), turn: make(chan struct{}, 1),
		cache: match.NewCache(scratch), states: map[*catalog.File]*state{},
	}
	s.refresh()
	return s
}

func (s *Session) takeTurn(ctx context.Context) (release func(), err error) {
	if ctx.Err() != nil { // select would choose at random
		return nil, ctx.Err()
	}
	select {
	case s.turn <- struct{}{}:
		if s.closed {
			<-s.turn
			return nil, fmt.Errorf("the session is closed: %w", fs.ErrClosed)
		}
		return func() { <-s.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Add identifies files and what is inside them. It fails only if it is cancelled; Files tells of bad ones.
func (s *Session) Add(ctx context.Context, inputs []catalog.Input) error {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer s.refresh()
	var wanted func(*catalog.File) bool
	listed := -1
	return s.catalog.Add(ctx, inputs, func(f *catalog.File) bool {
		if f.ELF == nil {
			return false
		}
		if now := s.catalog.Count(); now != listed {
			wanted, listed = match.Wanted(s.recordedModules(ctx)), now
		}
		return wanted(f)
	})
}

// recordedModules returns the modules of the recordings that have been read, so that their files are kept as a package
// streams by. The default recording is read now if it has come: the catalog scans large archives last.
func (s *Session) recordedModules(ctx context.Context) (modules []model.Module) {
	s.refresh()
	if files := s.readable(); len(files) > 0 && s.states[files[0]] == nil && files[0].Format.Read != nil && files[0].Size <= largestEarlyRead {
		var early state
		matcher := resolve.NewMatcher(s.current.library, nil, Choices{})
		if early.read(ctx, files[0], newReaderFiles(files[0], s.current, matcher)) == nil {
			s.mu.Lock()
			s.states[files[0]] = &early
			s.mu.Unlock()
		}
	}
	for _, known := range s.states {
		if known.recording != nil {
			modules = append(modules, known.recording.Modules...)
		}
	}
	return modules
}

// largestEarlyRead bounds what is wasted if the package then makes the recording be read again.
const largestEarlyRead = 256 << 20

// Remove takes out a dropped file, with whatever was inside it.
func (s *Session) Remove(name string) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.catalog.Remove(name)
	s.cache.Clear()
	s.refresh()
}

// Close frees the scratch space of the files. Profiles stay usable.
func (s *Session) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	defer s.refresh()
	s.closed = true
	s.cache.Clear()
	return s.catalog.Close()
}

func (s *Session) refresh() {
	files := s.catalog.Files()
	if s.current != nil && slices.Equal(files, s.current.files) {
		return
	}
	next := &snapshot{files: files, library: match.NewLibrary(s.catalog, s.cache), byBase: map[string][]*catalog.File{}}
	for _, f := range files {
		if f.Format == nil && f.Archive == "" && f.Problem == nil {
			next.byBase[f.Base] = append(next.byBase[f.Base], f)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = next
	for f, st := range s.states {
		mayBeReadable := st.failure != nil && st.lastTry != nil && !st.lastTry.samePartsIn(next)
		if next.library.File(f.Name) != f || mayBeReadable {
			delete(s.states, f)
		}
	}
}

// Profile returns a recording with all the names that the files allow; the name "" stands for the default one.
// It returns the same pointer for as long as neither the files nor the choices change.
func (s *Session) Profile(ctx context.Context, name string, choices Choices) (*model.Profile, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if name != "" {
		f := s.current.library.File(name)
		if f == nil || f.Format == nil || f.Format.Kind != identify.Recording {
			return nil, fmt.Errorf("%w under the name %s", ErrNoRecording, name)
		}
		return s.profileOf(ctx, f, choices)
	}
	for _, f := range s.readable() {
		if profile, err := s.profileOf(ctx, f, choices); err == nil || ctx.Err() != nil {
			return profile, err
		}
	}
	return nil, ErrNoRecording
}
