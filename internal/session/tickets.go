package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// Scan is Add without the large archives, which it returns. Give them to Unpack before the next Scan or Add, or forget them.
func (s *Session) Scan(ctx context.Context, inputs []catalog.Input) ([]catalog.Archive, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	defer s.refresh()
	return s.catalog.Scan(ctx, inputs, s.wanted())
}

// Unpack adds an archive that Scan left.
func (s *Session) Unpack(ctx context.Context, archive catalog.Archive) error {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer s.refresh()
	return s.unpack(ctx, archive)
}

// Release frees what was read of a recording. It is read again when it is next opened.
func (s *Session) Release(ctx context.Context, recording string) error {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.current.library.File(recording); f != nil {
		delete(s.states, f.ID())
	}
	return nil
}

// Join moves the files of one ticket into another.
func (s *Session) Join(ctx context.Context, from, to int) error {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	s.catalog.Join(from, to)
	s.index(s.catalog.Files())
	return nil
}

// Originals gives, for each recording that has the bytes of one that came earlier, that one's name.
// One in its own ticket is preferred. Only files of one size and beginning are read.
func (s *Session) Originals(ctx context.Context) (map[string]string, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	files := s.readable()
	slices.SortFunc(files, func(a, b *catalog.File) int { return cmp.Compare(a.ID(), b.ID()) })
	originals, earlier := map[string]string{}, map[string][]*catalog.File{} // the latter by fingerprint
	for _, f := range files {
		original := s.current.library.Original(ctx, f, earlier[fingerprint(f)])
		if original != nil {
			originals[f.Name] = original.Name
		}
		if original == nil || original.Ticket() != f.Ticket() {
			earlier[fingerprint(f)] = append(earlier[fingerprint(f)], f)
		}
	}
	return originals, ctx.Err()
}

func fingerprint(f *catalog.File) string { return fmt.Sprintf("%08x%x", f.HeadSum, f.Size) }
