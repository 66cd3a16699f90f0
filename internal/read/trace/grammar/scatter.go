package grammar

import "strings"

// maxStrays is how many words that are no part of it may stand within a frame.
const maxStrays = 4

// scattered finds a frame's parts in any order, for a line that has no reading from its end.
// It takes only what cannot be mistaken: the one address that can be code, a path, an offset and a number before them.
// A name counts only if it has an offset, since the files can tell it anyway.
func (p *Parser) scattered() (f Frame, ok bool) {
	first, strays := -1, 0
	for i, t := range p.tokens {
		if t.kind == word && first >= 0 {
			strays++
		}
		switch {
		case t.kind == address && !t.colon:
			if !f.takeScatteredAddress(t, i > 0 && p.tokens[i-1].kind == index) {
				return f, false
			}
			if f.Address != t.value {
				continue
			}
			if first < 0 && i > 0 && (p.tokens[i-1].kind == index && p.tokens[i-1].shape != 0 || p.tokens[i-1].kind == placeholder) {
				first = i - 1
			}
		case t.kind == offset && i > 0 && !t.shape.Has(Decimal) && p.tokens[i-1].kind == module && !f.Has(HasModuleOffset):
			f.ModuleOffset, f.Shape = t.value, f.Shape|HasModuleOffset
		case t.kind == offset && i > 0 && !t.shape.Has(Spaced) && p.tokens[i-1].kind == word && f.Name == "" && startsName(p.textOf(p.tokens[i-1])):
			if f.Name, f.Offset, f.Shape = p.textOf(p.tokens[i-1]), t.value, f.Shape|HasOffset|t.shape; first < 0 {
				first = i - 1
			}
		case t.kind == module && f.Module == "":
			f.Module = p.textOf(t)
		case t.kind == buildID && f.Module != "":
			f.BuildID = strings.ToLower(p.textOf(t))
		case t.kind == module || t.kind == offset || t.kind == field && first >= 0 && t.in == 0:
			return f, false
		default:
			continue
		}
		if first < 0 {
			first = i
		}
	}
	if !f.Has(HasAddress) || strays > maxStrays {
		return f, false
	}
	if t := p.tokens[first]; t.kind == index {
		f.Index, f.Shape = int(t.value), f.Shape|HasIndex|t.shape
	}
	if f.Has(HasBase) && f.Module != "" && !f.Has(HasModuleOffset) && f.Address-f.Base < 1<<32 {
		f.ModuleOffset, f.Shape = f.Address-f.Base, f.Shape|HasModuleOffset
	}
	if f.Has(HasModuleOffset) && (f.Address-f.ModuleOffset)&minAddress != 0 {
		return f, false
	}
	r := reading{Parser: p, tokens: p.tokens}
	f.Before = r.textBefore(first)
	f.Lead, f.Shape = strings.TrimSuffix(f.Before, "#"), f.Shape|Scattered
	return f, f.Any(HasIndex|HasModuleOffset) || f.Has(HasOffset) && (f.Module != "" || !f.Has(Decimal)) ||
		f.Module != "" && p.tokens[first].kind == placeholder
}

// takeScatteredAddress reports false if a line has two addresses that can be its frame's.
func (f *Frame) takeScatteredAddress(t token, numbered bool) bool {
	switch {
	case t.value <= minAddress, t.shape.Has(BareHex) && !IsCodeAddress(t.value) && !numbered, t.value == f.Address:
	case t.value&minAddress == 0:
		f.Base, f.Shape = t.value, f.Shape|HasBase
	case !f.Has(HasAddress) || isStackPointer(f.Address) && !isStackPointer(t.value):
		if f.Address, f.Shape = t.value, f.Shape|t.shape|HasAddress; t.in == '[' {
			f.Shape |= Bracketed
		}
	default:
		return isStackPointer(t.value)
	}
	return true
}

// isStackPointer reports whether a number is aligned and lies where the kernel puts the first thread's stack.
func isStackPointer(value uint64) bool { return value>>34 == 0x7ffc_0000_0000>>34 && value%8 == 0 }

// hasAddressBefore reports whether an address stands in the first bytes of the line.
func (p *Parser) hasAddressBefore(end int) bool {
	for _, t := range p.tokens {
		if t.kind == address && t.start < end && t.value > minAddress && (!t.shape.Has(BareHex) || IsCodeAddress(t.value)) {
			return true
		}
	}
	return false
}
