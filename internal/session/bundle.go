package session

import (
	"context"
	"io"

	"github.com/symdrop/symdrop/internal/bundle"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
)

// WriteBundle writes a symbol bundle of all the files but those of stores, and returns what they lacked.
func (s *Session) WriteBundle(ctx context.Context, w io.Writer) (finding.List, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	_, err = s.catalog.Resume(ctx, catalog.Wishes{Keep: func(f *catalog.File) bool { return f.ELF != nil }})
	if s.refresh(); err != nil {
		return nil, err
	}
	return bundle.Write(ctx, w, s.current.library)
}
