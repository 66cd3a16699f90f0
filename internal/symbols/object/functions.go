package object

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/radix"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A function is a symbol in code.
type function struct {
	span
	symbolRef
	sized bool
}

// A piece is a range in which one group of aliases, functions[first:last], is the innermost.
type piece struct {
	span
	first, last uint32
}

// cutPieces divides the code among the functions. Sizes are respected. A symbol without one, as assembly often has,
// runs to the next symbol in its section, unless it is a label inside a function or comes from .dynsym, where
// the next symbol may be many functions away.
func (x *symbolIndex) cutPieces() []piece {
	functions := make([]function, 0, x.count())
	var stops []uint64 // data inside code
	for ref, s := range x.all() {
		t := &x.tables[ref.table]
		in := t.image.sectionOf(s)
		switch {
		case s.Section == elffile.Absolute && !isFunction(s), !x.object.InCode(s.Value):
		case !isFunction(s) && (s.Type != elf.STT_NOTYPE || in != nil && !in.IsCode()):
			stops = append(stops, s.Value)
		case s.Size > 0:
			functions = append(functions, function{span{s.Value, s.Value + min(s.Size, ^s.Value)}, ref, true})
		case t.dynamic || in == nil:
			functions = append(functions, function{span{s.Value, s.Value + 1}, ref, false})
		case s.Value-t.image.address(in) < in.Size:
			functions = append(functions, function{span{s.Value, t.image.address(in) + in.Size}, ref, false})
		}
	}
	slices.Sort(stops)
	x.functions = boundLabels(sortFunctions(functions), stops)
	return flatten(x.functions)
}

// sortFunctions orders by start. Of those with one start, the sized come first, and then the longest.
func sortFunctions(functions []function) []function {
	functions = radix.Sorted(functions, func(f *function) uint64 { return f.start })
	for first, end := 0, 1; first < len(functions); first, end = end, end+1 {
		for end < len(functions) && functions[end].start == functions[first].start {
			end++
		}
		if end-first > 1 {
			slices.SortFunc(functions[first:end], func(a, b function) int {
				return cmp.Or(cmp.Compare(penalty(!a.sized), penalty(!b.sized)), cmp.Compare(b.end, a.end))
			})
		}
	}
	return functions
}

// boundLabels drops the symbols without a size that a function covers, and ends the others at the next symbol.
func boundLabels(functions []function, stops []uint64) []function {
	kept, covered, next := functions[:0], uint64(0), 0
	for i, f := range functions {
		if f.sized {
			covered = max(covered, f.end)
		} else {
			if f.start < covered {
				continue
			}
			for next = max(next, i); next < len(functions) && functions[next].start <= f.start; {
				next++
			}
			if next < len(functions) {
				f.end = min(f.end, functions[next].start)
			}
			if stop, _ := slices.BinarySearch(stops, f.start+1); stop < len(stops) {
				f.end = min(f.end, stops[stop])
			}
			if last := len(kept) - 1; last >= 0 && kept[last].start == f.start {
				f.end = kept[last].end // so that a label in .dynsym is an alias of those in .symtab
			}
		}
		kept = append(kept, f)
	}
	return kept
}

// flatten turns sorted functions, which may nest, into pieces that do not overlap.
func flatten(functions []function) []piece {
	pieces := make([]piece, 0, len(functions))
	var open []piece
	var done uint64
	advance := func(to uint64) {
		for len(open) > 0 && done < to {
			p := open[len(open)-1]
			if p.end <= to {
				open = open[:len(open)-1]
			}
			if p.start, p.end = done, min(p.end, to); p.start < p.end {
				pieces, done = append(pieces, p), p.end
			}
		}
		done = to
	}
	for first, last := 0, 0; first < len(functions); first = last {
		last = first + len(leadingAliases(functions[first:]))
		advance(functions[first].start)
		open = append(open, piece{functions[first].span, uint32(first), uint32(last)})
	}
	advance(^uint64(0))
	return pieces
}

// aliasesAt returns the functions that share the innermost range around an address.
func (x *symbolIndex) aliasesAt(address uint64) []function {
	pieces := x.pieces()
	i := sort.Search(len(pieces), func(i int) bool { return pieces[i].end > address })
	if i == len(pieces) || pieces[i].start > address {
		return nil
	}
	return x.functions[pieces[i].first:pieces[i].last]
}

// SymbolAt returns the function that covers an address, without the help of DWARF.
func (o *Object) SymbolAt(virtual uint64) (Symbol, bool) {
	if table := o.Go(); table != nil {
		if name, entry, size, ok := table.Function(virtual); ok {
			return Symbol{name, entry, size}, true
		}
	}
	if o.InPLT(virtual) {
		return o.stubAt(virtual)
	}
	x := o.symbols()
	aliases := x.aliasesAt(virtual)
	if aliases == nil {
		return Symbol{}, false
	}
	return x.symbolOf(aliases), true
}

// Functions yields the functions of the symbol tables by address, each under one name.
func (o *Object) Functions() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		x := o.symbols()
		x.pieces()
		for rest := x.functions; len(rest) > 0; {
			aliases := leadingAliases(rest)
			if !yield(x.symbolOf(aliases)) {
				return
			}
			rest = rest[len(aliases):]
		}
	}
}

func (x *symbolIndex) symbolOf(aliases []function) Symbol {
	return Symbol{x.choose(aliases, ""), aliases[0].start, aliases[0].end - aliases[0].start}
}

// leadingAliases returns the first of some sorted functions with the others that have its range.
func leadingAliases(functions []function) []function {
	n := 1
	for n < len(functions) && functions[n].span == functions[0].span {
		n++
	}
	return functions[:n]
}
