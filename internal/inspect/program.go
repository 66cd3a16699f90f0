package inspect

import (
	"bytes"
	"context"
	"encoding/binary"
	"strings"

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
	modules []*module
	byLoad  map[load]*module
	main    *module // a process's executable; nil if its file was not given

	threads map[int32]bool // their ids; nil until they are needed

	ctx  context.Context // of the call in progress
	call int             // counts the calls
}

// A load is one loading of a file.
type load struct {
	id   model.ModuleID
	bias uint64 // added to the addresses of its code
}

// A module is a loaded file that was given.
type module struct {
	load
	*object.Object
	program *program

	reader    *dwarf.Reader // nil without DWARF
	call      int           // in which the reader was last used
	functions map[uint64]*dwarf.Function
}

func newProgram(dump *target.Dump, profile *model.Profile, files Files) *program {
	p := &program{dump: dump, profile: profile, files: files, byLoad: map[load]*module{}}
	entry := p.auxiliary(auxEntry)
	for _, mapping := range profile.Mappings {
		o := files.Object(mapping.Module)
		if o == nil || !mapping.Placed() {
			continue
		}
		bias, known := mapping.Start, true
		if kind := profile.Modules[mapping.Module].Kind; kind == model.Kernel {
			bias, known = profile.Slide.Offset, profile.Slide.Known
		} else if !kind.InKernel() {
			bias, known = o.Bias(mapping)
		}
		if !known {
			continue
		}
		if m := p.loaded(load{mapping.Module, bias}, o); entry >= mapping.Start && entry < mapping.End {
			p.main = m
		}
	}
	return p
}

func (p *program) loaded(l load, o *object.Object) *module {
	if p.byLoad[l] == nil {
		p.byLoad[l] = &module{load: l, Object: o, program: p, reader: o.NewDWARFReader()}
		p.modules = append(p.modules, p.byLoad[l])
	}
	return p.byLoad[l]
}

func (p *program) begin(ctx context.Context) {
	p.ctx = ctx
	p.call++
	for _, m := range p.modules {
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
	return p.loaded(load{place.Module, address - linked}, o), linked
}

// codeAt returns the module whose code holds an address, or nil.
func (p *program) codeAt(address uint64) *module {
	for _, m := range p.modules {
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
	section, kind := m.SectionAt(linked), m.program.profile.Modules[m.id].Kind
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
			if address, ok := find(m.id, s.Name); ok {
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

// readSome fills the start of a buffer, and returns how much. A core leaves out what the files have.
func (p *program) readSome(buffer []byte, address uint64) int {
	n, _ := p.dump.Memory.ReadAt(buffer, int64(address))
	for i := 0; n == 0 && !p.dump.Kernel && i < len(p.modules); i++ {
		n = p.modules[i].ReadConstant(buffer, address-p.modules[i].bias)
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
