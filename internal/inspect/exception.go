package inspect

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// An exception is a C++ exception in flight.
type exception struct{ typeName, what string }

// terminators are the functions of libstdc++ and libc++abi that end a process over an exception.
var terminators = []string{
	"std::terminate()", "__cxa_call_terminate", "__gxx_personality_v0", "__cxa_throw", "__cxa_rethrow", "std::rethrow_exception(",
}

// uncaughtException returns the exception for which the first thread called std::terminate.
func (p *program) uncaughtException() (exception, bool) {
	depth := p.callsAny(0, maxCauseDepth, func(name string) bool {
		return slices.ContainsFunc(terminators, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	if depth < 0 {
		return exception{}, false
	}
	runtime, _ := p.locate(p.stackOf(0)[depth])
	if runtime == nil {
		return exception{}, false
	}
	object := p.currentException(runtime)
	typeInfo := p.word(object - headerToObject)
	mangled := p.typeName(typeInfo)
	if object == 0 || mangled == "" {
		return exception{}, false
	}
	e := exception{typeName: mangled}
	if name, ok := strings.CutPrefix(demangle.Name("_ZTS"+mangled), "typeinfo name for "); ok {
		e.typeName = name
	}
	var message uint64
	if mangled == "PKc" || mangled == "Pc" {
		message = p.word(object)
	} else if base, ok := p.exceptionBase(typeInfo, object, new(budget.Budget(maxBaseDepth))); ok {
		message = p.what(base)
	}
	text, _ := p.text(message)
	e.what = printable(text)
	return e, true
}

// The layout of the header that comes before a thrown object. Both libraries have the type, and then the unwinder's part.
const (
	unwindHeaderSize = 32
	typeToUnwind     = 80
	headerToObject   = typeToUnwind + unwindHeaderSize

	gnuClass  = 0x474e5543432b2b00 // "GNUCC++\0"; the last byte is 1 if it was rethrown from an exception_ptr
	llvmClass = 0x434c4e47432b2b00 // "CLNGC++\0"
)

// currentException returns the address of the object that the first thread is handling, or 0.
// The runtime points to its header from a variable that stripping leaves without a name, so that is known by what it points to.
func (p *program) currentException(runtime *module) uint64 {
	const maxBlockSize, threadRecordSize = 1 << 16, 2304
	blocks := p.threadLocalBlocks(0)
	if own, err := runtime.threadLocals(0); err == nil {
		blocks = []uint64{own}
	}
	for _, block := range blocks {
		for offset := uint64(0); offset < min(runtime.ThreadLocalSegment().MemorySize, maxBlockSize); offset += 8 {
			if object := p.thrownObject(p.word(block + offset)); object != 0 {
				return object
			}
		}
	}
	// libc++abi may use a pthread key, whose value glibc keeps in its record of the thread.
	record := p.threadPointer(0)
	if p.isARM64() {
		record -= threadRecordSize
	}
	for offset := uint64(0); offset < threadRecordSize; offset += 8 {
		if header := p.word(p.word(record + offset)); p.word(header+16+typeToUnwind)&^1 == llvmClass {
			return p.thrownObject(header)
		}
	}
	return 0
}

// thrownObject returns the object that belongs to an exception's header, or 0 if there is no header at the address.
func (p *program) thrownObject(header uint64) uint64 {
	const llvmPrefix = 16 // a reserved word and a count
	switch {
	case p.word(header+typeToUnwind) == gnuClass:
		return header + headerToObject
	case p.word(header+typeToUnwind) == gnuClass|1:
		return p.word(header)
	case p.word(header+llvmPrefix+typeToUnwind) == llvmClass:
		return header + llvmPrefix + headerToObject
	case p.word(header+llvmPrefix+typeToUnwind) == llvmClass|1:
		return p.word(header + 8)
	}
	return 0
}

// typeName returns the mangled name in a std::type_info, or "".
func (p *program) typeName(typeInfo uint64) string {
	text, whole := p.text(p.word(typeInfo + 8))
	if !whole {
		return ""
	}
	return strings.TrimPrefix(printable(text), "*") // GCC's mark of a local type
}

// exceptionBase returns where the std::exception is in an object, going by its run-time type information.
func (p *program) exceptionBase(typeInfo, object uint64, room *budget.Budget) (uint64, bool) {
	if p.typeName(typeInfo) == "St9exception" {
		return object, true
	}
	switch kind := p.typeName(p.word(p.word(typeInfo) - 8)); {
	case !room.Spend(1):
	case strings.Contains(kind, "__si_class_type_info"):
		return p.exceptionBase(p.word(typeInfo+16), object, room)
	case strings.Contains(kind, "__vmi_class_type_info"):
		for i := range min(p.word(typeInfo+16)>>32, maxBaseDepth) {
			const isVirtual = 1
			base, flags := p.word(typeInfo+24+16*i), p.word(typeInfo+32+16*i)
			offset := uint64(int64(flags) >> 8)
			if flags&isVirtual != 0 {
				offset = p.word(p.word(object) + offset)
			}
			if found, ok := p.exceptionBase(base, object+offset, room); ok {
				return found, true
			}
		}
	}
	return 0, false
}

// what returns what a std::exception's what() would, or 0 if that takes more than returning a member or a constant.
func (p *program) what(object uint64) uint64 {
	const slot = 16 // after the two destructors
	function := p.word(p.word(object) + slot)
	if name := p.functionName(function); name == "std::runtime_error::what() const" || name == "std::logic_error::what() const" {
		return p.word(object + 8)
	}
	code := make([]byte, 48)
	code = code[:p.readSome(code, function)]
	if p.isARM64() {
		return p.returnedOnARM64(code, function, object)
	}
	return p.returnedOnAMD64(code, function, object)
}

// returnedOnAMD64 returns the result of a method that is a single load, with or without a frame.
func (p *program) returnedOnAMD64(code []byte, start, this uint64) uint64 {
	const endbr, makeFrame, storeThis, loadThis, pop, ret = "\xf3\x0f\x1e\xfa", "\x55\x48\x89\xe5", "\x48\x89\x7d\xf8", "\x48\x8b\x45\xf8", "\x5d", "\xc3"
	rest := code
	take := func(prefix string) (found bool) {
		rest, found = bytes.CutPrefix(rest, []byte(prefix))
		return found
	}
	operand := func(size int) uint64 {
		unused := 64 - 8*size
		value := int64(wordAt(append(slices.Clone(rest), make([]byte, 8)...), 0)) << unused >> unused
		rest = rest[min(size, len(rest)):]
		return uint64(value)
	}
	take(endbr)
	take(makeFrame)
	take(storeThis)
	var result uint64
	switch {
	case take("\x48\x8b\x47"), take(loadThis + "\x48\x8b\x40"): // mov n(this),%rax
		result = p.word(this + operand(1))
	case take("\x48\x8d\x47"), take(loadThis + "\x48\x83\xc0"): // lea n(this),%rax
		result = this + operand(1)
	case take("\x48\x8d\x05"): // lea n(%rip),%rax
		result = operand(4)
		result += start + uint64(len(code)-len(rest))
	case take("\xb8"): // mov $n,%eax
		result = uint64(uint32(operand(4)))
	}
	if take(pop); !take(ret) {
		return 0
	}
	return result
}

// returnedOnARM64 returns the result of a method that only loads or adds to x0.
func (p *program) returnedOnARM64(code []byte, pc, x0 uint64) uint64 {
	for ; len(code) >= 4; code, pc = code[4:], pc+4 {
		op := binary.LittleEndian.Uint32(code)
		switch immediate := uint64(op >> 10 & 0xfff); {
		case op == 0xd65f03c0: // ret
			return x0
		case op&0xfffff01f == 0xd503201f: // nop, bti and other hints
		case op&0xffc003ff == 0xf9400000: // ldr x0, [x0, #n]
			x0 = p.word(x0 + 8*immediate)
		case op&0xffc003ff == 0x91000000: // add x0, x0, #n
			x0 += immediate
		case op&0x9f00001f == 0x90000000: // adrp x0, page
			pages := int64(op>>5&0x7ffff<<2|op>>29&3) << 43 >> 43
			x0 = pc&^0xfff + uint64(pages<<12)
		default:
			return 0
		}
	}
	return 0
}
