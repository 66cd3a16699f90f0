package grammar

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A role is the part of a frame that a label names, in "pc=0x401136", in JSON or in XML.
type role uint8

const (
	noRole role = iota
	addressRole
	baseRole
	moduleRole
	moduleOffsetRole
	buildIDRole
	nameRole
	nameOffsetRole
	fileRole
	lineRole
	indexRole
	faultRole
	harmlessRole // it often stands beside a frame's parts
)

var labels = map[string]role{
	"pc": addressRole, "ip": addressRole, "nip": addressRole, "a": addressRole, "addr": addressRole, "address": addressRole,
	"instructionaddr": addressRole, "instruction": addressRole, "returnaddress": addressRole, "ra": addressRole,
	"b": baseRole, "base": baseRole, "imageaddr": baseRole, "loadaddress": baseRole, "modulebase": baseRole,
	"module": moduleRole, "obj": moduleRole, "object": moduleRole, "package": moduleRole, "binary": moduleRole, "lib": moduleRole,
	"library": moduleRole, "image": moduleRole, "dso": moduleRole, "path": moduleRole, "from": moduleRole,
	"o": moduleOffsetRole, "offset": moduleOffsetRole, "moduleoffset": moduleOffsetRole, "buildidoffset": moduleOffsetRole, "relpc": moduleOffsetRole,
	"buildid": buildIDRole, "codeid": buildIDRole,
	"s": nameRole, "fn": nameRole, "func": nameRole, "function": nameRole, "functionname": nameRole, "symbol": nameRole, "sym": nameRole,
	"s+": nameOffsetRole, "functionoffset": nameOffsetRole, "symboloffset": nameOffsetRole,
	"file": fileRole, "filename": fileRole, "line": lineRole, "lineno": lineRole,
	"frame": indexRole, "level": indexRole, "index": indexRole, "depth": indexRole,
	"sigcode": faultRole, "sp": harmlessRole, "fp": harmlessRole, "c": harmlessRole,
}

func roleOf(label string) role {
	var plain [len("instruction_addr")]byte
	if len(label) > len(plain) {
		return noRole
	}
	n := 0
	for i := range len(label) {
		if c := label[i]; c != '_' && c != '-' {
			plain[n], n = c|0x20, n+1
		}
	}
	return labels[string(plain[:n])]
}

// applyFields fills the parts that a frame lacks from labelled values, and reports whether the line has a frame then.
// Without a frame from the other tokens, any label on the line counts; otherwise only those within the frame.
func (p *Parser) applyFields(f *Frame, found bool) bool {
	isWhole := found && (f.Located() || f.Has(HasIndex) || f.Line != 0)
	labelled, from, start := *f, len(f.Lead), -1
	if !isWhole {
		labelled, from = Frame{}, 0
	}
	for i, t := range p.tokens {
		switch {
		case t.start < from:
		case t.kind == field:
			role := roleOf(p.text[t.start:t.value])
			if labelled.set(role, p.text[t.size:t.end]) && start < 0 {
				start = t.start
			} else if role == noRole && start >= 0 {
				labelled.Shape |= Noisy
			}
		case t.kind == extent && i > 0:
			labelled.setExtent(p.textOf(p.tokens[i-1]), p.textOf(t))
		case t.kind == word && (p.textOf(t) == "segfault" || p.textOf(t) == "traps"):
			labelled.Shape |= Fault
		case start >= 0 && !isWhole && t.kind != filler:
			labelled.Shape |= Noisy
		}
	}
	if !isWhole {
		if !labelled.Located() && !labelled.Any(HasBase|HasExtent) {
			return found
		}
		labelled.Before = strings.TrimRight(p.text[:max(start, 0)], " \t([")
		labelled.Lead, labelled.Shape = labelled.Before, labelled.Shape|Labelled
		if lead, ok := strings.CutSuffix(labelled.Lead, "unknown function"); ok {
			labelled.Lead, labelled.Shape = strings.TrimSpace(lead), labelled.Shape|Placeholder
		}
	}
	if start >= 0 {
		labelled.settleLabels()
	}
	*f = labelled
	return true
}

// set fills one part, unless the frame has it already.
func (f *Frame) set(role role, value string) bool {
	number, isNumber := textfile.Hex(strings.TrimRight(value, ":;)]"))
	setNumber := func(part *uint64, mark Shape) bool {
		if !isNumber || f.Has(mark) {
			return false
		}
		*part, f.Shape = number, f.Shape|mark
		return true
	}
	setText := func(part *string) bool {
		if *part != "" || value == "" || isPlaceholder(value) {
			return false
		}
		*part = value
		return true
	}
	count, isCount := textfile.Decimal(value)
	switch isCount = isCount && count < 1<<31; {
	case role == addressRole:
		return setNumber(&f.Address, HasAddress)
	case role == baseRole:
		return setNumber(&f.Base, HasBase)
	case role == moduleOffsetRole:
		// rust-minidump calls the address "offset", and has "module_offset" too.
		if f.Has(HasModuleOffset) && isNumber && !f.Has(HasAddress) {
			f.Address, f.ModuleOffset, f.Shape = max(number, f.ModuleOffset), min(number, f.ModuleOffset), f.Shape|HasAddress
		}
		return setNumber(&f.ModuleOffset, HasModuleOffset)
	case role == nameOffsetRole:
		return setNumber(&f.Offset, HasOffset)
	case role == moduleRole:
		return setText(&f.Module)
	case role == nameRole:
		return setText(&f.Name)
	case role == fileRole:
		return setText(&f.File)
	case role == buildIDRole && IsBuildID(value):
		f.BuildID = strings.ToLower(value)
	case role == lineRole && isCount:
		f.Line = int(count)
	case role == indexRole && isCount && !f.Has(HasIndex):
		f.Index, f.Shape = int(count), f.Shape|HasIndex
	case role == faultRole:
		f.Shape |= Fault
	default:
		return false
	}
	return true
}

// settleLabels works out the parts that follow from others.
func (f *Frame) settleLabels() {
	if f.Line == 0 && f.Module == "" && IsPath(f.File) && !isSourceFile(f.File) { // ABRT calls the module "file_name"
		f.Module, f.File = f.File, ""
	}
	switch {
	case f.Has(HasExtent):
	case f.Has(HasBase|HasModuleOffset) && !f.Has(HasAddress):
		f.Address, f.Shape = f.Base+f.ModuleOffset, f.Shape|HasAddress
	case f.Has(HasBase|HasAddress) && !f.Has(HasModuleOffset) && f.Base <= f.Address:
		f.ModuleOffset, f.Shape = f.Address-f.Base, f.Shape|HasModuleOffset
	case f.Has(HasAddress|HasModuleOffset) && (f.Address-f.ModuleOffset)&minAddress != 0:
		// No module starts there, so a bare "offset" counts from the function.
		f.Offset, f.Shape = f.ModuleOffset, f.Shape&^HasModuleOffset|HasOffset
	}
	if f.Name == "" {
		f.Shape &^= HasOffset
		if f.Line != 0 && strings.HasSuffix(f.File, ".go") && f.Offset != 0 { // whose name is on the line above
			f.Shape |= HasOffset
		}
	}
}

func (f *Frame) setExtent(module, text string) {
	offset, start, size, _ := parseExtent(text)
	f.Module, f.Base, f.End, f.Shape = module, start, start+size, f.Shape|HasExtent|Fault
	if number, ok := textfile.Hex(offset); ok {
		f.ModuleOffset, f.Shape = number, f.Shape|HasModuleOffset|FileOffset
	}
}
