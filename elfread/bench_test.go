package elfread_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/elfread"
)

// BenchmarkLookup names 2,000 addresses in the system's libc, which needs Debian's libc6-dbg.
// Each round opens the files anew, and leaves out the first lookup, which inflates their sections.
func BenchmarkLookup(b *testing.B) {
	read := func(path string) elfread.Source {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Skip(err)
		}
		return bytes.NewReader(data)
	}
	open := func(program elfread.Source, companions ...elfread.Source) *elfread.File {
		file, err := elfread.Open(program, companions...)
		if err != nil {
			b.Fatal(err)
		}
		return file
	}
	libc := read("/lib/x86_64-linux-gnu/libc.so.6")
	id := open(libc).BuildID()
	debug := read("/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug")
	symbols, random := slices.Collect(open(libc, debug).Symbols()), rand.New(rand.NewPCG(1, 2))
	addresses := make([]uint64, 2000)
	for i := range addresses {
		s := symbols[random.IntN(len(symbols))]
		addresses[i] = s.Address + random.Uint64N(max(s.Size, 1))
	}
	for name, size := range map[string]int{"batch": len(addresses), "one at a time": 1} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				file := open(libc, debug)
				_, err := file.Lookup(b.Context(), addresses[0])
				b.StartTimer()
				for i := 0; i < len(addresses) && err == nil; i += size {
					_, err = file.Lookup(b.Context(), addresses[i:i+size]...)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
