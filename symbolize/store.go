//go:build !js

package symbolize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/symdrop/symdrop/internal/store"
)

// StoreOptions say how AddStore treats its folder. The zero value is fine.
type StoreOptions struct {
	// NoIndex makes it neither read nor write an index of the folder in [os.UserCacheDir].
	NoIndex bool
}

// AddStore adds a symbol store: a folder that is searched for only the files that a recording needs, and never for
// recordings. It may be a sysroot, a cache of perf's or debuginfod's, or any heap of programs and packages.
// Stores are searched in the order in which they were added. A single file, such as a symbol bundle, may be a store too.
func (s *Session) AddStore(ctx context.Context, folder string, options StoreOptions) error {
	indexFolder := ""
	if cache, err := os.UserCacheDir(); err == nil && !options.NoIndex {
		indexFolder = filepath.Join(cache, "symdrop")
	}
	symbols, err := store.Open(folder, indexFolder, s.scratch)
	if err != nil {
		return fmt.Errorf("the symbol store cannot be read: %w", err)
	}
	return s.core.AddStore(ctx, symbols)
}
