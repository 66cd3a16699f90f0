package session

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// readerFiles answers a reader's questions, and keeps the answers to tell when it must read again.
type readerFiles struct {
	folder  string // of the recording, with its slash
	files   *snapshot
	matcher *match.Matcher

	matched     map[model.Module][]catalog.ID
	askedBeside bool
	neighbours  []*catalog.File // what lay beside the recording then
	askedMaps   bool
	askedJIT    bool
	parts       []*catalog.File // that the reader took as parts of the recording
}

func newReaderFiles(files *snapshot, matcher *match.Matcher) *readerFiles {
	folder, _ := path.Split(matcher.File.Name)
	return &readerFiles{folder: folder, files: files, matcher: matcher, matched: map[model.Module][]catalog.ID{}}
}

func (r *readerFiles) Object(ctx context.Context, module model.Module) *object.Object {
	files := r.matcher.Files(ctx, module)
	if r.matched[module] = catalog.IDs(files); len(files) == 0 {
		return nil
	}
	opened, err := r.files.library.Object(ctx, files)
	if err != nil {
		return nil // naming meets the same error, and reports it
	}
	return opened.Object
}

func (r *readerFiles) beside(files *snapshot) []*catalog.File {
	return slices.DeleteFunc(slices.Clone(files.files), func(f *catalog.File) bool {
		return !strings.HasPrefix(f.Name, r.folder) || f.Ticket() != r.matcher.File.Ticket()
	})
}

func (r *readerFiles) askBeside() {
	if !r.askedBeside {
		r.askedBeside, r.neighbours = true, r.beside(r.files)
	}
}

func (r *readerFiles) Beside() (names []string) {
	r.askBeside()
	for _, f := range r.neighbours {
		names = append(names, f.Name[len(r.folder):])
	}
	return names
}

func (r *readerFiles) Open(ctx context.Context, beside string) (source.Source, error) {
	r.askBeside()
	f := r.files.library.File(r.folder + beside)
	if f == nil || f.Ticket() != r.matcher.File.Ticket() {
		return nil, fmt.Errorf("%s was not given", r.folder+beside)
	}
	r.parts = append(r.parts, f)
	return f.Open(ctx)
}

func (r *readerFiles) ProcessMaps(ctx context.Context) (maps []read.ProcessMap) {
	r.askedMaps = true
	for _, f := range r.matcher.Library.OfKind(catalog.ProcessMaps) {
		if data, err := f.Open(ctx); err == nil {
			r.parts = append(r.parts, f)
			maps = append(maps, read.ProcessMap{Name: f.Name, Data: data})
		}
	}
	return maps
}

func (r *readerFiles) JITDumps(ctx context.Context) []*jit.Table {
	r.askedJIT = true
	return r.matcher.Library.JITDumps(ctx)
}

// stillHolds reports whether the reader would get the same answers now.
func (r *readerFiles) stillHolds(ctx context.Context, now *snapshot, matcher *match.Matcher) bool {
	for module, files := range r.matched {
		if !slices.Equal(files, catalog.IDs(matcher.Files(ctx, module))) {
			return false
		}
	}
	if r.askedJIT && !sameFiles(r.matcher.Library.OfKind(catalog.JITDump), matcher.Library.OfKind(catalog.JITDump)) {
		return false
	}
	return r.samePartsIn(now)
}

// samePartsIn reports whether the reader would find the same parts of its recording, and the same memory maps.
func (r *readerFiles) samePartsIn(now *snapshot) bool {
	// Symbol files are not parts of a recording, so dropping one beside it changes nothing here.
	isSymbols := func(f *catalog.File) bool { return f.Format != nil && f.Format.Kind != catalog.Recording }
	if r.askedBeside && !sameFiles(slices.DeleteFunc(slices.Clone(r.neighbours), isSymbols), slices.DeleteFunc(r.beside(now), isSymbols)) {
		return false
	}
	return !r.askedMaps || sameFiles(r.matcher.Library.OfKind(catalog.ProcessMaps), now.library.Ticket(r.matcher.File.Ticket()).OfKind(catalog.ProcessMaps))
}

func sameFiles(a, b []*catalog.File) bool { return slices.Equal(catalog.IDs(a), catalog.IDs(b)) }
