package session

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/resolve"
)

// A state is what has been made of one recording's file.
type state struct {
	failure error
	lastTry *readerFiles // what the latest reader was told, which may be why it failed

	recording *model.Recording
	asked     *readerFiles // what the reader was told, on which the recording rests

	resolve.Result
	namedFrom *snapshot
	choices   Choices
}

func (s *Session) profileOf(ctx context.Context, f *catalog.File, choices Choices) (*model.Profile, error) {
	var next state
	if known := s.states[f]; known != nil {
		next = *known
	}
	if len(choices.Assign) == 0 {
		choices.Assign = nil
	}
	unchanged := next.Profile != nil && (f.Format.Load != nil || next.namedFrom == s.current && reflect.DeepEqual(next.choices, choices))
	if next.failure == nil && !unchanged {
		choices.Assign = maps.Clone(choices.Assign)
		err := next.update(ctx, f, s.current, choices)
		if ctx.Err() == nil {
			next.failure = err
		}
		s.mu.Lock()
		s.states[f] = &next // after a Cancel too, so that a recording that was read to its end is not read again
		s.mu.Unlock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if next.failure != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, next.failure)
	}
	return next.Profile, nil
}

func (st *state) update(ctx context.Context, f *catalog.File, files *snapshot, choices Choices) error {
	if f.Format.Load != nil {
		return st.load(ctx, f)
	}
	// A first reading matches files before the recording's machine and other modules are known, so it may take a second.
	for range 2 {
		matcher := resolve.NewMatcher(files.library, st.recording, choices)
		if st.recording != nil && st.asked.stillHolds(ctx, files, matcher) {
			break
		}
		if err := st.read(ctx, f, newReaderFiles(f, files, matcher)); err != nil {
			return err
		}
	}
	result, err := resolve.Name(ctx, f.Name, st.recording, files.library, choices)
	if err == nil {
		st.Result, st.namedFrom, st.choices = result, files, choices
	}
	return err
}

func (st *state) read(ctx context.Context, f *catalog.File, files *readerFiles) error {
	data, err := f.Open(ctx)
	if err != nil {
		return err
	}
	st.lastTry = files
	recording, err := f.Format.Read(ctx, read.Input{Name: f.Name, Data: data, Files: files})
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = recording.Validate()
	}
	if err != nil {
		return err
	}
	if f.Problem != nil {
		recording.Warnings = slices.Insert(recording.Warnings, 0, fmt.Sprintf("%s: %v.", f.Name, f.Problem))
	}
	st.recording, st.asked = recording, files
	return nil
}

func (st *state) load(ctx context.Context, f *catalog.File) error {
	data, err := f.Open(ctx)
	if err == nil {
		st.Profile, err = f.Format.Load(ctx, data)
	}
	return err
}
