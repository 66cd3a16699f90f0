package match

import (
	"context"
	"crypto/sha1"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// byTextHash returns the files without a build-id for which an id is the SHA-1 of .text, which Parca writes in its stead.
func (l *Library) byTextHash(ctx context.Context, m model.Module) []*catalog.File {
	if m.Kind != model.UserFile || len(m.BuildID) != 2*sha1.Size {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.unidentified), func(f *catalog.File) bool {
		if !f.ELF.Runnable || f.Parent != nil && f.Base != m.Name() { // so that no package is unpacked on a guess
			return true
		}
		hash, err := l.textHash(ctx, f)
		return err != nil || hash != m.BuildID
	})
}

func (c *Cache) textHash(ctx context.Context, f *catalog.File) (string, error) {
	return c.textHashes.get(ctx, f, func(ctx context.Context, _ source.Source) (string, error) {
		opened, err := c.openELF(ctx, f)
		if err != nil {
			return "", err
		}
		return opened.TextHash()
	})
}
