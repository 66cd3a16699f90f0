package session

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/inspect"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/name"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/target"
)

// work is the whole order of work. Add brings inputs, and Open a recording to name.
func (s *Session) work(ctx context.Context, inputs []catalog.Input, st *state) error {
	defer s.refresh()

	// Scan: tell what each file is. Large archives wait.
	archives, err := s.catalog.Scan(ctx, inputs, s.wanted())
	if err != nil {
		return err
	}
	// Read ahead and unpack: a package may not fit in scratch space, so a recording first says which files to keep.
	for _, archive := range archives {
		if err := s.unpack(ctx, archive); err != nil {
			return err
		}
	}
	if st == nil {
		return nil
	}
	if st.format.Load != nil {
		return st.load(ctx)
	}

	// Read: unless the reader has run, and would be told the same now.
	matcher := st.match(s.current)
	if st.isStale(ctx, s.current, matcher) {
		defer st.prepareKernel(ctx, matcher.Library)()
		if err := st.read(ctx, s.current, matcher); err != nil {
			return err
		}
		// Match, and read again: the reader asked for files before the recording's machine and other modules were known.
		if matcher = matcher.After(st.recording); st.isStale(ctx, s.current, matcher) {
			if err := st.read(ctx, s.current, matcher); err != nil {
				return err
			}
			matcher = matcher.After(st.recording)
		}
	}

	// Name, once the files have placed what a text left unplaced.
	named, err := name.Recording(ctx, matcher.PlaceTrace(ctx))
	if err != nil {
		return err
	}
	// Fetch, and start over: stores and packages may have what naming found lacking. Each file comes only once.
	if fetched, err := s.fetch(ctx, st.recording, &named); err != nil {
		return err
	} else if fetched {
		return s.work(ctx, nil, st)
	}

	// Inspect: a dump's cause, waits and tail calls need both its memory and the names.
	result := &Result{Result: named, Dump: st.dump}
	if st.dump != nil {
		if result.Inspector, result.Profile, err = inspect.New(ctx, st.dump, named.Profile, dumpFiles{&named, matcher, s.current.library}); err != nil {
			return err
		}
	}
	st.result, st.namedFrom = result, s.current
	return nil
}

func (s *Session) unpack(ctx context.Context, archive catalog.Archive) error {
	s.refresh()
	s.readAhead(ctx, archive.Ticket())
	return s.catalog.Unpack(ctx, archive, s.wanted())
}

// MaxReadAhead is the size of the largest recording that is read before the packages that came with it are unpacked.
// It bounds what is wasted if one of them then makes the recording be read again.
const MaxReadAhead = 256 << 20

// readAhead reads a ticket's default recording, if one has come. A failure shows when it is opened.
func (s *Session) readAhead(ctx context.Context, ticket int) {
	files := slices.DeleteFunc(s.readable(), func(f *catalog.File) bool { return f.Ticket() != ticket })
	if len(files) == 0 || s.states[files[0].ID()] != nil || files[0].Size > MaxReadAhead {
		return
	}
	if st := s.stateOf(files[0]); st.format.Load == nil && st.read(ctx, s.current, st.match(s.current)) == nil {
		s.keep(st)
	}
}

// wanted returns what the recordings that have been read may need.
func (s *Session) wanted() catalog.Wishes {
	var modules []model.Module
	for _, st := range s.states {
		if st.recording != nil {
			modules = append(modules, st.recording.SampledModules()...)
		}
	}
	return match.Wishes(modules)
}

// A state is what has been made of one recording's file.
type state struct {
	file    *catalog.File
	format  *formats.Format
	choices Choices

	failure error
	lastTry *readerFiles // what the latest reader was told, which may be why it failed

	recording *model.Recording
	dump      *target.Dump
	asked     *readerFiles // what the reader was told, on which the recording rests

	result    *Result
	namedFrom *snapshot
}

// stateOf returns a copy of a recording's state, to be changed and then given to keep.
func (s *Session) stateOf(f *catalog.File) *state {
	if known := s.states[f.ID()]; known != nil {
		return new(*known)
	}
	return &state{file: f, format: formats.Of(f)}
}

func (s *Session) keep(st *state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.states[st.file.ID()] = st
}

func (st *state) isCurrent(files *snapshot, choices Choices) bool {
	return st.result != nil && (st.format.Load != nil || st.namedFrom == files && reflect.DeepEqual(st.choices, choices))
}

func (st *state) match(files *snapshot) *match.Matcher {
	return match.NewMatcher(files.library, st.file, st.recording, st.choices)
}

// isStale reports whether the recording must be read. An open dump holds objects, which end with their cache.
func (st *state) isStale(ctx context.Context, files *snapshot, matcher *match.Matcher) bool {
	return st.recording == nil || st.dump != nil && st.asked.files.library.Cache != files.library.Cache || !st.asked.stillHolds(ctx, files, matcher)
}

// prepareKernel works beside the reader of a recording that will take a while. It returns the function that ends that work.
func (st *state) prepareKernel(ctx context.Context, library *match.Library) (stop func()) {
	const slowRecording = 1 << 20
	ctx, cancel := context.WithCancel(task.WithoutProgress(ctx))
	var beside sync.WaitGroup
	if st.file.Size >= slowRecording {
		isDump := st.format.Open != nil // which has few addresses, however large it is
		beside.Go(func() { library.PrepareKernel(ctx, !isDump) })
		runtime.Gosched() // in a browser, nothing else would start it
	}
	return func() {
		cancel()
		beside.Wait()
	}
}

func (st *state) read(ctx context.Context, files *snapshot, matcher *match.Matcher) error {
	data, err := st.file.Open(ctx)
	if err != nil {
		return err
	}
	st.lastTry = newReaderFiles(files, matcher)
	in := read.Input{Name: st.file.Name, Data: data, Files: st.lastTry}
	var recording *model.Recording
	var dump *target.Dump
	if st.format.Open == nil {
		recording, err = st.format.Read(ctx, in)
	} else if dump, err = st.format.Open(ctx, in); err == nil {
		recording = dump.Recording
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := recording.Validate(); err != nil {
		return err
	}
	if problem := st.file.Problem; problem != nil {
		recording.Warnings = slices.Insert(recording.Warnings, 0, finding.Finding{Kind: finding.FileDamaged, File: st.file.Name, Text: problem.Error()})
	}
	st.recording, st.dump, st.asked = recording, dump, st.lastTry
	return nil
}

func (st *state) load(ctx context.Context) error {
	data, err := st.file.Open(ctx)
	if err != nil {
		return err
	}
	profile, err := st.format.Load(ctx, data)
	if err == nil {
		st.result = &Result{Result: name.Result{Profile: profile}}
	}
	return err
}
