package inspect

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/inspect/emulate"
	"github.com/symdrop/symdrop/internal/symbols/code"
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

// what returns what a std::exception's what() would, or 0 if that takes more than finding a string that is there.
func (p *program) what(object uint64) uint64 {
	const slot = 16 // after the two destructors
	function := p.word(p.word(object) + slot)
	// These are known without their code, which a debug file lacks.
	if name := p.functionName(function); name == "std::runtime_error::what() const" || name == "std::logic_error::what() const" {
		return p.word(object + 8)
	}
	result, _ := emulate.Call(code.ForName(p.dump.Arch.Name), p.readSome, p.threadPointer(0), function, object) // 0 if it fails
	return result
}
