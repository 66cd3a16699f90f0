//go:build !js

package session

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/store"
)

func TestAStoresIndexFollowsItsFiles(t *testing.T) {
	folder, cache := t.TempDir(), t.TempDir()
	write := func(name string, data []byte) {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	named := func(want string) {
		s := files{"perf.data": sampleIn("/bin/app", idA).Bytes()}.session(t)
		symbols, err := store.Open(folder, cache, source.Heap{})
		if err == nil {
			err = s.AddStore(t.Context(), symbols)
		}
		if err != nil {
			t.Error(err)
		}
		wantStacks(t, profileOf(t, s, Choices{}), want)
	}
	write(filepath.Join(folder, "x"), library(idB, "other"))
	named("[no-file]")
	write(filepath.Join(folder, "x"), append(library(idA, "right"), 0))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { named("right") })
	}
	group.Wait()

	kept, _ := filepath.Glob(filepath.Join(cache, "*"))
	if len(kept) != 1 {
		t.Fatalf("the cache has %q", kept)
	}
	whole, _ := os.ReadFile(kept[0])
	write(kept[0], slices.Concat(whole[:len(whole)/2], []byte("damage"), whole[len(whole)/2:]))
	named("right")
	if rebuilt, _ := os.ReadFile(kept[0]); bytes.Contains(rebuilt, []byte("damage")) {
		t.Error("the index was not rebuilt")
	}
}
