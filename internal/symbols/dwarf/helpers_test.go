package dwarf

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
)

// A sample is a program and its debug sections, read with debug/elf so that tests can change them.
type sample struct {
	elf        *elf.File
	order      cursor.Order
	sections   map[string][]byte
	code       []span
	companions []*sample
	bytesRead  atomic.Int64
}

func load(t testing.TB, name string, companions ...string) *sample {
	t.Helper()
	if !filepath.IsAbs(name) {
		name = "testdata/" + name
	}
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	s := &sample{elf: f, order: f.Data == elf.ELFDATA2MSB, sections: map[string][]byte{}}
	for _, section := range f.Sections {
		if section.Flags&elf.SHF_EXECINSTR != 0 {
			s.code = append(s.code, span{section.Addr, section.Addr + section.Size})
		}
		s.sections[section.Name], _ = section.Data()
	}
	for _, companion := range companions {
		s.companions = append(s.companions, load(t, companion))
	}
	return s
}

func (s *sample) Order() cursor.Order { return s.order }

func (s *sample) Section(_ context.Context, name string) (source.Source, error) {
	return counted{bytes.NewReader(s.sections[name]), &s.bytesRead}, nil
}

type counted struct {
	source.Source
	total *atomic.Int64
}

func (c counted) ReadAt(p []byte, offset int64) (int, error) {
	c.total.Add(int64(len(p)))
	return c.Source.ReadAt(p, offset)
}

func (s *sample) InCode(address uint64) bool {
	return slices.ContainsFunc(s.code, func(c span) bool { return address >= c.start && address < c.end })
}

func (s *sample) Supplement(context.Context) File {
	if len(s.companions) == 1 && s.companions[0].sections[".debug_info"] != nil {
		return s.companions[0]
	}
	return nil
}

func (s *sample) SplitFiles(context.Context, string) iter.Seq[File] {
	return func(yield func(File) bool) {
		for _, c := range s.companions {
			if !yield(c) {
				return
			}
		}
	}
}

func (s *sample) addresses() (all []uint64) {
	for _, c := range s.code {
		for address := c.start; address < c.end; address++ {
			all = append(all, address)
		}
	}
	slices.Sort(all)
	return all
}

// stacks looks up every byte of the code.
func (s *sample) stacks(t testing.TB, d *Data) (all []string) {
	t.Helper()
	found, err := d.Lookup(t.Context(), s.addresses())
	if err != nil {
		t.Fatal(err)
	}
	for _, calls := range found {
		all = append(all, describe(calls))
	}
	return all
}

func describe(calls []model.Call) string {
	var parts []string
	for _, c := range calls {
		parts = append(parts, fmt.Sprintf("%s %s:%d", c.Symbol, c.File, c.Line))
	}
	return strings.Join(parts, " < ")
}
