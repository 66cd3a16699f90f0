package coredump

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/target"
	"github.com/symdrop/symdrop/internal/unwind"
)

// A space is the dumped process's code.
type space struct {
	ctx      context.Context
	b        *model.Builder
	files    read.Files
	memory   *target.Memory
	fileSize int64
	segments []elffile.Segment // in order of address
	code     []model.MappingID // likewise
	modules  map[model.ModuleID]*module
	named    map[unwind.Frame]model.LocationID
}

// A module is one loaded file.
type module struct {
	image  source.Source // as much of the file as the dump holds, if that includes its code
	loaded bool
	dumped *object.Object // made of image, when no file was given
	tables *unwind.Tables
}

// A load is one loading of a file: a mapping of its start, and those of the same path that follow.
type load struct {
	path     string
	kind     model.ModuleKind
	mappings []model.Mapping
}

func newSpace(ctx context.Context, b *model.Builder, file *elfcore.File, files read.Files) (*space, error) {
	s := &space{
		ctx: ctx, b: b, files: files, fileSize: file.Source().Size(),
		modules: map[model.ModuleID]*module{}, named: map[unwind.Frame]model.LocationID{},
	}
	var extents []elfcore.Extent
	for _, segment := range file.Segments {
		if segment.Type == elf.PT_LOAD {
			s.segments = append(s.segments, segment)
			extents = append(extents, elfcore.Extent{Start: segment.Address, Size: segment.FileSize, Offset: segment.Offset})
		}
	}
	slices.SortFunc(s.segments, func(a, b elffile.Segment) int { return cmp.Compare(a.Address, b.Address) })
	s.memory = target.NewMemory(elfcore.NewPieces(elfcore.Cache(file.Source()), extents))

	loads, err := readLoads(note(file, noteFile))
	if err != nil {
		b.Warnings.Add(finding.Finding{Kind: finding.NoMappedFiles})
	}
	if segment := s.segmentAt(vdsoAddress(note(file, noteAuxv))); segment != nil {
		loads = append(loads, &load{"[vdso]", model.VDSO, []model.Mapping{{Start: segment.Address, End: segment.Address + segment.MemorySize}}})
	}
	for _, l := range loads {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		s.addLoad(l)
	}
	s.addAnonymousCode()
	return s, nil
}

// readLoads reads an NT_FILE note.
func readLoads(desc []byte) ([]*load, error) {
	c := cursor.New("NT_FILE", desc, cursor.Little)
	count, pageSize := c.U64(), c.U64()
	ranges := c.Sub(24 * uint64(c.Count(count, 24)))
	type entry struct {
		model.Mapping
		path string
	}
	var entries []entry
	for ranges.Len() > 0 {
		e := entry{model.Mapping{Start: ranges.U64(), End: ranges.U64(), Offset: ranges.U64() * pageSize}, c.CString()}
		if e.End <= e.Start {
			c.Failf("a mapping ends before it starts")
		}
		if c.Err() != nil {
			break
		}
		entries = append(entries, e)
	}
	// With kernel.core_sort_vma, and always in Linux 6.12, they come in order of size.
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Start, b.Start) })

	var loads []*load
	latest := map[string]*load{}
	for _, e := range entries {
		// lld's small files map their first page several times, as successive segments.
		l := latest[e.path]
		if l == nil || e.Offset == 0 && l.mappings[len(l.mappings)-1].Offset != 0 {
			l = &load{path: e.path, kind: match.UserKind(e.path)}
			latest[e.path], loads = l, append(loads, l)
		}
		l.mappings = append(l.mappings, e.Mapping)
	}
	return loads, c.Err()
}

func vdsoAddress(auxv []byte) uint64 {
	const sysinfoHeader = 33
	for c := cursor.New("NT_AUXV", auxv, cursor.Little); c.Len() > 0; {
		if key, value := c.U64(), c.U64(); key == sysinfoHeader {
			return value
		}
	}
	return 0
}

func (s *space) addLoad(l *load) {
	header := s.header(l)
	var code []model.Mapping
	var extents []elfcore.Extent
	codeIsDumped := false
	for _, mapping := range l.mappings {
		// gdb writes no segment for a mapping that it leaves out, so there the file's own headers must say.
		segment := s.segmentAt(mapping.Start)
		isCode := segment != nil && segment.Flags&elf.PF_X != 0 || segment == nil && holdsCode(header, mapping)
		if isCode {
			code = append(code, mapping)
			codeIsDumped = codeIsDumped || segment != nil && segment.FileSize == segment.MemorySize
		}
		extents = append(extents, elfcore.Extent{Start: mapping.Offset, Size: mapping.End - mapping.Start, Offset: mapping.Start})
	}
	if len(code) == 0 {
		return
	}
	described := model.Module{Path: l.path, Kind: l.kind}
	m := &module{}
	if header != nil {
		described.BuildID = header.BuildID
		if codeIsDumped {
			m.image = source.Slice(elfcore.NewPieces(s.memory, extents), 0, s.fileSize)
		}
	}
	id := s.b.AddModule(described)
	s.modules[id] = m
	for _, mapping := range code {
		mapping.Module = id
		s.code = append(s.code, s.b.AddMapping(mapping))
	}
}

// header reads a file's ELF header from its first page, which is dumped for the sake of the build-id in it.
func (s *space) header(l *load) *elffile.File {
	first := l.mappings[0]
	if first.Offset != 0 {
		return nil
	}
	page := make([]byte, min(first.End-first.Start, 16<<10))
	n, _ := s.memory.ReadAt(page, int64(first.Start))
	file, err := elffile.Open(bytes.NewReader(page[:n]))
	if err != nil {
		return nil
	}
	return file
}

func holdsCode(header *elffile.File, mapping model.Mapping) bool {
	return header == nil || slices.ContainsFunc(header.Segments, func(s elffile.Segment) bool {
		overlaps := s.Offset < mapping.Offset+(mapping.End-mapping.Start) && mapping.Offset < s.Offset+s.FileSize
		return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && overlaps
	})
}

// addAnonymousCode adds the executable memory that no file is behind, and puts all code in order.
func (s *space) addAnonymousCode() {
	byStart := func(a, b model.MappingID) int { return cmp.Compare(s.b.Mappings[a].Start, s.b.Mappings[b].Start) }
	slices.SortFunc(s.code, byStart)
	var anonymous []model.MappingID
	for _, segment := range s.segments {
		// The vsyscall page, at the top of memory, is only emulated.
		if segment.Flags&elf.PF_X != 0 && int64(segment.Address) >= 0 && s.MappingAt(segment.Address) == 0 {
			id := s.b.AddModule(model.Module{Path: "//anon", Kind: model.Anonymous})
			anonymous = append(anonymous, s.b.AddMapping(model.Mapping{Start: segment.Address, End: segment.Address + segment.MemorySize, Module: id}))
		}
	}
	s.code = append(s.code, anonymous...)
	slices.SortFunc(s.code, byStart)
}

func (s *space) segmentAt(address uint64) *elffile.Segment {
	i := sort.Search(len(s.segments), func(i int) bool { return s.segments[i].Address > address }) - 1
	if i < 0 || address-s.segments[i].Address >= s.segments[i].MemorySize {
		return nil
	}
	return &s.segments[i]
}

// MappingAt implements unwind.Space.
func (s *space) MappingAt(address uint64) model.MappingID {
	i := sort.Search(len(s.code), func(i int) bool { return s.b.Mappings[s.code[i]].Start > address }) - 1
	if i < 0 || address >= s.b.Mappings[s.code[i]].End {
		return 0
	}
	return s.code[i]
}

// Code implements unwind.Space.
func (s *space) Code(id model.MappingID) unwind.Code {
	mapping := s.b.Mappings[id]
	described := s.b.Modules[mapping.Module]
	code := unwind.Code{Mapping: mapping, Kind: described.Kind}
	if m := s.modules[mapping.Module]; m != nil {
		if !m.loaded {
			m.load(s.files.Object(s.ctx, described))
		}
		code.Tables = m.tables
	}
	return code
}

// load takes the tables from the given files if they have the code, and otherwise from the dump if that has.
func (m *module) load(given *object.Object) {
	m.loaded, m.tables = true, unwind.NewTables(given)
	if m.image == nil || given != nil && given.Runnable() {
		return
	}
	file, err := elffile.Open(m.image)
	if err != nil {
		return
	}
	dumped := object.New([]*elffile.File{file}, nil, source.Heap{})
	m.tables = unwind.NewTables(dumped)
	if given == nil {
		m.dumped = dumped
	}
}

// Location implements target.Space. Where the dump is the only file of a module, as for the vDSO, it gives the name too.
func (s *space) Location(frame unwind.Frame) model.LocationID {
	if id, ok := s.named[frame]; ok {
		return id
	}
	mapping := s.b.Mappings[frame.Mapping]
	if m := s.modules[mapping.Module]; m != nil && m.dumped != nil {
		virtual, placed := m.dumped.Address(mapping, frame.Location().Lookup())
		if symbol, ok := m.dumped.SymbolAt(virtual); placed && ok {
			s.named[frame] = s.b.AddGiven(frame.Location(), model.Given{Calls: []model.Call{{Symbol: symbol.Name}}})
			return s.named[frame]
		}
	}
	return s.b.AddLocation(frame.Address, frame.Mapping, frame.Flags)
}
