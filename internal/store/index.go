package store

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/match"
)

// An Index says what each file of a store is, by its path.
type Index map[string]Facts

// Facts are what a file was found to be when it had a size and a time.
type Facts struct {
	Size, Time int64
	Keys       []string // the build-ids and names of the file, or of those in it

	IsArchive, IsSymbolList bool
	BuildID                 string // of an ELF file, as are the rest
	Lines, Code             bool
}

func (f Facts) hasAny(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(f.Keys, key) })
}

// A Keeper keeps an index between runs. An index only saves time, so neither method can fail.
type Keeper interface {
	Load() Index
	Save(Index)
}

// walk lists the whole store, and looks at the files that the kept index does not know as they are now.
func (s *Store) walk(ctx context.Context) {
	kept := make(chan Index, 1)
	go func() {
		if s.keeper == nil {
			kept <- nil
		} else {
			kept <- s.keeper.Load()
		}
	}()
	files := s.list(ctx)
	known := <-kept
	var unknown []Entry
	index := make(Index, len(files))
	for _, entry := range files {
		if facts, ok := known[entry.Path]; ok && facts.Size == entry.Data.Size() && facts.Time == entry.Time {
			index[entry.Path] = facts
		} else {
			unknown = append(unknown, entry)
		}
	}
	described := make([]Facts, len(unknown))
	var done atomic.Int64
	quiet := task.WithoutProgress(ctx)
	err := task.Parallel(ctx, len(unknown), func(_, i int) error {
		described[i] = s.describe(quiet, unknown[i])
		return task.Report(ctx, task.Step{Action: finding.Indexing, File: s.name}, done.Add(1), int64(len(unknown)))
	})
	if err != nil || ctx.Err() != nil {
		return
	}
	for i, entry := range unknown {
		if described[i].Size == entry.Data.Size() { // it could be read
			index[entry.Path] = described[i]
		}
	}
	if s.keeper != nil && (len(unknown) > 0 || len(index) != len(known)) {
		s.keeper.Save(index)
	}
	s.index, s.byKey = index, map[string][]string{}
	for name, facts := range index {
		for _, key := range facts.Keys {
			s.byKey[key] = append(s.byKey[key], name)
		}
	}
}

// list returns the files that may hold symbols. It does not enter trees of files by build-id, but notes where they are.
func (s *Store) list(ctx context.Context) (files []Entry) {
	trees := slices.Clone(usualTrees)
	for level := []string{"."}; len(level) > 0; {
		listed := make([][]Entry, len(level))
		if task.Parallel(ctx, len(level), func(_, i int) error {
			listed[i] = s.folder.List(level[i])
			return task.Check(ctx)
		}) != nil {
			return nil
		}
		level = nil
		for _, entries := range listed {
			isCache := s.isDebuginfodCache(entries)
			if isCache {
				trees = append(trees, path.Dir(entries[0].Path))
			}
			for _, entry := range entries {
				switch name := path.Base(entry.Path); {
				case entry.Data != nil:
					if entry.Data.Size() >= minSize && !isDocument[path.Ext(name)] {
						files = append(files, entry)
					}
				case name == ".build-id":
					trees = append(trees, entry.Path)
				case name != ".git" && (!isCache || !isHex(name)):
					level = append(level, entry.Path)
				}
			}
		}
	}
	slices.Sort(trees)
	s.trees = slices.Compact(trees)
	return files
}

func (s *Store) isDebuginfodCache(entries []Entry) bool {
	const maxTried = 8
	tried := 0
	for _, entry := range entries {
		if name := path.Base(entry.Path); entry.Data == nil && len(name) >= 16 && isHex(name) && tried < maxTried {
			_, hasDebugFile := s.folder.Stat(entry.Path + "/debuginfo")
			_, hasProgram := s.folder.Stat(entry.Path + "/executable")
			if tried++; hasDebugFile || hasProgram {
				return true
			}
		}
	}
	return false
}

// minSize is less than that of any symbol file.
const minSize = 128

// isDocument spares the reading of most files in a system's folders, which in a browser costs 2 ms each.
var isDocument = func() map[string]bool {
	set := map[string]bool{}
	for extension := range strings.FieldsSeq(".c .h .cc .cpp .hpp .go .rs .py .pyc .pm .pl .rb .js .ts .json .html .css .xml .md .png .svg .mo") {
		set[extension] = true
	}
	return set
}()

// holdsSymbols tells by its name an archive or a compressed file that is worth opening: manuals and jars are not.
var (
	holdsSymbols = regexp.MustCompile(`(?i)\.(d?deb|rpm|zip|apk|cpio|tgz|txz|tbz2?|symbols)$|\.(tar|ko|debug|dbg|dw[op]|so)\b|^(vmlinu[xz]|(bz)?Image|System\.map)|^[^.]*(\.(xz|zst))?$`)
	holdsSources = regexp.MustCompile(`(?i)\.(orig|src)\.|(^|[-_])(src|source|sources|docs?)[-_.]`)
)

// describe looks at a file: at its head alone, unless that shows it to be of use. If it cannot be read, Size is 0.
func (s *Store) describe(ctx context.Context, entry Entry) Facts {
	facts := Facts{Size: entry.Data.Size(), Time: entry.Time}
	head, err := source.Read(entry.Data, 0, uint64(min(facts.Size, 1024)))
	name := path.Base(entry.Path)
	switch {
	case err != nil:
		return Facts{}
	case bytes.HasPrefix(head, []byte("\x7fELF")), strings.HasPrefix(name, "System.map"), name == "kallsyms":
	case archive.Detect(head) == nil || !holdsSymbols.MatchString(name) || holdsSources.MatchString(name):
		return facts
	}

	files := catalog.New(formats.Table{}, s.scratch)
	defer files.Close()
	wishes := match.Wishes(nil) // of a kernel's package, the kernel tells all
	large, err := files.Scan(ctx, []catalog.Input{s.input(entry)}, wishes)
	if err == nil && len(large) > 0 {
		err = files.Unpack(ctx, large[0], wishes)
	}
	if err != nil {
		return Facts{}
	}
	for _, f := range files.Files() {
		facts.Keys = append(facts.Keys, match.KeysOf(f)...)
		if f.Parent != nil {
			continue
		}
		facts.IsArchive, facts.IsSymbolList = f.Archive != "", f.Is(catalog.KernelSymbols)
		if f.ELF != nil && f.ELF.Damage == nil {
			facts.BuildID, facts.Lines, facts.Code = f.ELF.BuildID, f.ELF.DWARF, f.ELF.Runnable
		}
	}
	slices.Sort(facts.Keys)
	facts.Keys = slices.Compact(facts.Keys)
	return facts
}
