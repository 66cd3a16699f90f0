package inspect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/target"
)

// A program is a dump's memory, together with the files that were loaded into it.
type program struct {
	dump    *target.Dump
	profile *model.Profile // its stacks are the dump's own
	files   Files
	modules []*module // those that have frames
	spares  []spare   // the others, in order of address
	byLoad  map[load]*module

	threads map[int32]bool // their ids; nil until they are needed

	ctx  context.Context // of the call in progress
	call int             // counts the calls
}

// A load is one loading of a file.
type load struct {
	recorded model.ModuleID // in the dump's recording
	bias     uint64         // added to the addresses of its code
}

// A module is a loaded file that was given.
type module struct {
	load
	*object.Object
	program *program
	id      model.ModuleID // in the profile; 0 if it has no frames

	reader    *dwarf.Reader // nil without DWARF
	call      int           // in which the reader was last used
	functions map[uint64]*dwarf.Function
}

// A spare is a module without frames. Its files are opened only if something leads into it.
type spare struct {
	mapping model.Mapping
	open    func() *module // it may give nil
}

func newProgram(ctx context.Context, dump *target.Dump, profile *model.Profile, files Files) *program {
	p := &program{dump: dump, profile: profile, files: files, byLoad: map[load]*module{}}
	recording := dump.Recording
	sampled := map[model.ModuleID]bool{}
	for id, location := range recording.Locations {
		if location.InputLine == 0 {
			p.locate(model.LocationID(id))
			sampled[recording.Mappings[location.Mapping].Module] = true
		}
	}
	for _, mapping := range recording.Mappings[1:] {
		// With no frame to bear a file out, only a build-id can.
		described := recording.Modules[mapping.Module]
		if sampled[mapping.Module] || described.BuildID == "" || described.Kind == model.Kernel {
			continue
		}
		if open := files.Find(ctx, described); open != nil {
			p.spares = append(p.spares, spare{mapping, sync.OnceValue(func() *module { return p.openSpare(mapping, open) })})
		}
	}
	slices.SortFunc(p.spares, func(a, b spare) int { return cmp.Compare(a.mapping.Start, b.mapping.Start) })
	return p
}

func (p *program) openSpare(mapping model.Mapping, open func(context.Context) *object.Object) *module {
	o := open(context.WithoutCancel(p.ctx)) // there is only one try
	if o == nil {
		return nil
	}
	if p.dump.Kernel {
		return p.loaded(load{mapping.Module, mapping.Start}, o)
	}
	if bias, ok := o.Bias(mapping); ok {
		return p.loaded(load{mapping.Module, bias}, o)
	}
	return nil
}

func (p *program) loaded(l load, o *object.Object) *module {
	if p.byLoad[l] == nil {
		p.byLoad[l] = &module{load: l, Object: o, program: p, reader: o.NewDWARFReader()}
	}
	return p.byLoad[l]
}

// near yields the modules that may hold an address: those with frames, and the spares on either side of it.
func (p *program) near(address uint64) iter.Seq[*module] {
	after := sort.Search(len(p.spares), func(i int) bool { return p.spares[i].mapping.Start > address })
	return p.withSpares(p.spares[max(after-1, 0):min(after+1, len(p.spares))])
}

func (p *program) withSpares(spares []spare) iter.Seq[*module] {
	return func(yield func(*module) bool) {
		for _, m := range p.modules {
			if !yield(m) {
				return
			}
		}
		for _, s := range spares {
			if m := s.open(); m != nil && !yield(m) {
				return
			}
		}
	}
}

// executable returns a process's main file, or nil if it was not given.
func (p *program) executable() *module { return p.codeAt(p.auxiliary(auxEntry)) }

func (m *module) described() model.Module { return m.program.dump.Recording.Modules[m.recorded] }

func (p *program) begin(ctx context.Context) {
	p.ctx = ctx
	p.call++
	for _, m := range p.byLoad {
		if m.call != 0 { // values that were read earlier may go on to use it
			m.debug()
		}
	}
}

// debug returns the reader of the module's DWARF, ready for the call in progress, or nil.
func (m *module) debug() *dwarf.Reader {
	if m.reader != nil && m.call != m.program.call {
		m.call = m.program.call
		m.reader.Begin(m.program.ctx)
	}
	return m.reader
}

// maxKeptFunctions bounds a cache whose entries keep their units in memory.
const maxKeptFunctions = 64

// functionAt returns the function that holds a link-time address, or nil.
func (m *module) functionAt(linked uint64) *dwarf.Function {
	function, known := m.functions[linked]
	if r := m.debug(); r != nil && !known {
		if m.functions == nil || len(m.functions) == maxKeptFunctions {
			m.functions = map[uint64]*dwarf.Function{}
		}
		function = r.FunctionAt(linked)
		m.functions[linked] = function
	}
	return function
}

// locate returns the module of a place and its link-time address, which for a return address is within the call.
func (p *program) locate(id model.LocationID) (*module, uint64) {
	o, linked, ok := p.files.Locate(id)
	if !ok {
		return nil, 0
	}
	place := &p.profile.Places[id]
	address := model.Location{Address: place.Address, Flags: place.Flags}.Lookup()
	recording := p.dump.Recording
	m := p.loaded(load{recording.Mappings[recording.Locations[id].Mapping].Module, address - linked}, o)
	if m.id == 0 {
		m.id, p.modules = place.Module, append(p.modules, m)
	}
	return m, linked
}

// codeAt returns the module whose code holds an address, or nil.
func (p *program) codeAt(address uint64) *module {
	for m := range p.near(address) {
		if m.InCode(address - m.bias) {
			return m
		}
	}
	return nil
}

func (p *program) stackOf(sample int) []model.LocationID {
	return p.profile.Stacks.Locations(p.profile.Samples.At(sample).Stack)
}

// relocate turns an address in the debug information into the one that it had in the dump.
func (m *module) relocate(linked uint64) (uint64, error) {
	section, kind := m.SectionAt(linked), m.described().Kind
	switch {
	case section == "": // the linker dropped it
		return 0, model.OptimizedOut
	case !kind.InKernel():
		return linked + m.bias, nil
	case strings.HasPrefix(section, ".init") || strings.Contains(section, "percpu"): // freed, or one for each CPU
		return 0, model.UnknownAddress
	case kind == model.Kernel:
		return linked + m.bias, nil
	}
	// The kernel places each section of a module by itself, and keeps the addresses of its symbols.
	const maxTries = 16
	for _, s := range m.SymbolsBeside(linked, maxTries) {
		if find := m.program.dump.ModuleSymbol; find != nil && len(m.Symbols(s.Name)) == 1 {
			if address, ok := find(m.recorded, s.Name); ok {
				return address + linked - s.Address, nil
			}
		}
	}
	return 0, model.UnknownAddress
}

// symbol returns the address of the one symbol of a name.
func (m *module) symbol(name string) (uint64, bool) {
	if found := m.Symbols(name); len(found) == 1 {
		return found[0].Address + m.bias, true
	}
	return 0, false
}

// minMapped is the lowest address that a process can map.
const minMapped = 4096

// readSome fills the start of a buffer, and returns how much. A core leaves out what the files have.
func (p *program) readSome(buffer []byte, address uint64) int {
	n, _ := p.dump.Memory.ReadAt(buffer, int64(address))
	if n > 0 || p.dump.Kernel || address < minMapped {
		return n
	}
	for m := range p.near(address) {
		if n = m.ReadConstant(buffer, address-m.bias); n > 0 {
			break
		}
	}
	return n
}

func (p *program) read(buffer []byte, address uint64) error {
	for len(buffer) > 0 {
		n := p.readSome(buffer, address)
		if n == 0 {
			return model.NotInDump
		}
		buffer, address = buffer[n:], address+uint64(n)
	}
	return nil
}

func (p *program) holds(address uint64) bool { return p.read(make([]byte, 1), address) == nil }

// word returns the 8 bytes at an address, or 0 if they are missing.
func (p *program) word(address uint64) uint64 {
	var word [8]byte
	if p.read(word[:], address) != nil {
		return 0
	}
	return binary.LittleEndian.Uint64(word[:])
}

// maxText is the longest string that is shown.
const maxText = 4096

// text reads a C string, and reports whether it reached its end.
func (p *program) text(address uint64) (text []byte, whole bool) {
	var chunk [128]byte
	for len(text) < maxText {
		n := p.readSome(chunk[:], address+uint64(len(text)))
		before, _, ended := bytes.Cut(chunk[:n], []byte{0})
		if text = append(text, before...); ended || n == 0 {
			return text, ended
		}
	}
	return text[:maxText], false
}
