// Package session is the whole core behind one type: add files in any order, and ask for a recording's profile.
package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/inspect"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/name"
	"github.com/symdrop/symdrop/internal/store"
	"github.com/symdrop/symdrop/internal/target"
)

// ErrNoRecording is returned when none of the files is a readable recording.
var ErrNoRecording = errors.New("no recording was found")

// Choices are what the user has said about one recording.
type Choices = match.Choices

// A Result is a named recording. It leads back to the files for as long as none is removed.
type Result struct {
	name.Result
	Dump      *target.Dump       // nil unless the recording is a dump
	Inspector *inspect.Inspector // likewise
}

// A Session is a set of files and the profiles made of them. It is safe for concurrent use.
// The methods that change the files or read a recording take turns; those that only list never wait for them.
type Session struct {
	catalog *catalog.Catalog
	turn    chan struct{}
	scratch source.Scratch
	cache   *match.Cache

	// These are guarded by the turn.
	closed  bool
	mergers []merger
	stores  []*store.Store
	fetched []catalog.Input // from the stores, and not yet in the catalog because of a Cancel

	mu      sync.Mutex
	current *snapshot
	states  map[catalog.ID]*state // replaced, never changed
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
		catalog: catalog.New(formats.Table{}, scratch), turn: make(chan struct{}, 1),
		scratch: scratch, cache: match.NewCache(scratch), states: map[catalog.ID]*state{},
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
	return s.work(ctx, inputs, nil)
}

// Remove takes out dropped files, with whatever was inside them.
func (s *Session) Remove(files ...string) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.catalog.Remove(files...)
	s.mergers = nil
	s.cache.Close()
	s.cache = match.NewCache(s.scratch)
	s.refresh()
}

// Close frees the scratch space of the files. Profiles stay usable.
func (s *Session) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	defer s.refresh()
	s.closed = true
	s.cache.Close()
	return s.catalog.Close()
}

func (s *Session) refresh() {
	files := s.catalog.Files()
	if s.current != nil && s.current.library.Cache == s.cache && slices.Equal(files, s.current.files) {
		return
	}
	s.index(files)
}

func (s *Session) index(files []*catalog.File) {
	next := &snapshot{files: files, library: match.NewLibrary(s.catalog, s.cache), byBase: map[string][]*catalog.File{}}
	for _, f := range files {
		if f.Format == nil && f.Archive == "" && f.Problem == nil {
			next.byBase[f.Base] = append(next.byBase[f.Base], f)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = next
	for id, st := range s.states {
		mayBeReadable := st.failure != nil && st.lastTry != nil && !st.lastTry.samePartsIn(next)
		if f := next.library.ByID(id); f == nil || !f.Is(catalog.Recording) || mayBeReadable {
			delete(s.states, id)
		}
	}
}

// Open returns a recording with all the names that the files allow; the name "" stands for the default one.
// It returns the same pointer for as long as neither the files nor the choices change.
func (s *Session) Open(ctx context.Context, recording string, choices Choices) (*Result, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if recording != "" {
		f := s.current.library.File(recording)
		if f == nil || !f.Is(catalog.Recording) {
			return nil, fmt.Errorf("%w under the name %s", ErrNoRecording, recording)
		}
		return s.open(ctx, f, choices)
	}
	for _, f := range s.readable() {
		if result, err := s.open(ctx, f, choices); err == nil || ctx.Err() != nil {
			return result, err
		}
	}
	if slices.ContainsFunc(s.current.files, func(f *catalog.File) bool { return f.Format == nil && f.Text && !isSourceCode(f) }) {
		return nil, fmt.Errorf("%w, and no stack in the text. %s", ErrNoRecording, finding.Finding{Kind: finding.WhatAStackIs})
	}
	return nil, ErrNoRecording
}

// Profile is Open for callers that need only the profile.
func (s *Session) Profile(ctx context.Context, recording string, choices Choices) (*model.Profile, error) {
	result, err := s.Open(ctx, recording, choices)
	if err != nil {
		return nil, err
	}
	return result.Profile, nil
}

func (s *Session) open(ctx context.Context, f *catalog.File, choices Choices) (*Result, error) {
	if choices.Assign = maps.Clone(choices.Assign); len(choices.Assign) == 0 {
		choices.Assign = nil
	}
	st := s.stateOf(f)
	if st.failure == nil && !st.isCurrent(s.current, choices) {
		st.choices, st.namedFrom = choices, nil
		if err := s.work(ctx, nil, st); ctx.Err() == nil {
			st.failure = err
		}
		s.keep(st) // after a Cancel too, so that a recording that was read to its end is not read again
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if st.failure != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, st.failure)
	}
	return st.result, nil
}
