package match

import (
	"cmp"
	"context"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// A Build is the files of one program, library, kernel or module.
type Build struct {
	Files []*catalog.File
	Names []string // the base names that it goes by, its own first
}

// Builds returns every build among the ticket's files, in an order that does not depend on their arrival.
func (l *Library) Builds(ctx context.Context) (builds []Build) {
	files := slices.DeleteFunc(slices.Clone(l.OfKind(catalog.ELF)), func(f *catalog.File) bool {
		return f.ELF.SplitDWARF || f.ELF.Type == elf.ET_REL && f.ELF.KernelModule == "" || f.Ticket() == catalog.StoreTicket
	})
	// A program comes before its debug file, which it may claim by a checksum.
	slices.SortStableFunc(files, func(a, b *catalog.File) int {
		return cmp.Or(Score(a.ELF.Bundled)-Score(b.ELF.Bundled), Score(b.ELF.Runnable)-Score(a.ELF.Runnable), Score(a.Base == "")-Score(b.Base == ""))
	})
	taken := map[catalog.ID]bool{}
	for _, f := range files {
		if taken[f.ID()] {
			continue
		}
		same := l.sameBuild(f)
		b := Build{Files: l.complete(ctx, verdict{files: same}).files, Names: []string{cmp.Or(f.Base, path.Base(f.Name))}}
		for _, other := range slices.Concat(same, b.Files) {
			taken[other.ID()] = true
			for _, name := range append([]string{other.Base}, other.Links...) {
				if name = path.Base(name); other.ELF.Runnable && name != "." && !slices.Contains(b.Names, name) {
					b.Names = append(b.Names, name)
				}
			}
		}
		builds = append(builds, b)
	}
	slices.SortStableFunc(builds, func(a, b Build) int {
		return cmp.Or(strings.Compare(a.Names[0], b.Names[0]), strings.Compare(a.Files[0].ELF.BuildID, b.Files[0].ELF.BuildID))
	})
	return builds
}
