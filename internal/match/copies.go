package match

import (
	"context"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// Original returns the first of the candidates that has a file's bytes, or nil. One in the file's own ticket is preferred.
func (l *Library) Original(ctx context.Context, f *catalog.File, candidates []*catalog.File) (original *catalog.File) {
	for _, candidate := range candidates {
		if own := candidate.Ticket() == f.Ticket(); (own || original == nil) && l.sameContent(ctx, f, candidate) {
			if original = candidate; own {
				break
			}
		}
	}
	return original
}
