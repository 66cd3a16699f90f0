package object

import (
	"cmp"
	"debug/elf"
	"slices"
	"strconv"
	"strings"
)

// rankedLength bounds the work on each alias. Names that agree this far are ranked by their place in the table.
const rankedLength = 1024

// unversioned drops the "@@GLIBC_2.14" that .symtab has and .dynsym does not.
func unversioned(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 {
		return name[:at]
	}
	return name
}

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// choose returns the alias that a person would know, the same one every time.
//
// Where a linker has folded identical functions, the lines are those of the one that DWARF describes, so its name wins.
// An internal name such as glibc's __libc_read does not: there the aliases are one function, better known as read.
func (x *symbolIndex) choose(aliases []function, described string) string {
	if strings.HasPrefix(described, "_") && !isMangled(described) {
		described = ""
	}
	best := aliases[0]
	if len(aliases) > 1 {
		bestRank := x.rank(best, described)
		for _, alias := range aliases[1:] {
			if rank := x.rank(alias, described); rank.compare(bestRank) < 0 {
				best, bestRank = alias, rank
			}
		}
	}
	t, s := x.symbol(best.symbolRef)
	return unversioned(t.Name(s.NameOffset))
}

// A rank orders aliases: the one with the lowest penalties, compared in turn, comes first.
type rank struct {
	penalties [8]int
	name      string
	index     uint32
}

func (r rank) compare(other rank) int {
	return cmp.Or(slices.Compare(r.penalties[:], other.penalties[:]), cmp.Compare(r.name, other.name), cmp.Compare(r.index, other.index))
}

func (x *symbolIndex) rank(f function, described string) rank {
	t, s := x.symbol(f.symbolRef)
	spelled := t.NameHead(s.NameOffset, rankedLength)
	name := unversioned(spelled)
	underscores := len(name) - len(strings.TrimLeft(name, "_"))
	return rank{name: name, index: f.index, penalties: [...]int{
		penalty(described == "" || !spells(name, described[:min(len(described), rankedLength)])),
		penalty(!isFunction(s) && marksBoundary(name)),
		penalty(s.Bind == elf.STB_LOCAL),
		penalty(len(name) < len(spelled) && !strings.HasPrefix(spelled[len(name):], "@@")), // kept for old programs
		underscores,
		penalty(!isFunction(s)),
		penalty(strings.HasPrefix(name, "__ia32_")), // a system call without arguments is also its 32-bit entry
		len(name),
	}}
}

func penalty(applies bool) int {
	if applies {
		return 1
	}
	return 0
}

// spells reports whether a symbol is that of the function which DWARF calls described.
func spells(symbol, described string) bool {
	if rest, ok := strings.CutPrefix(symbol, described); ok {
		return rest == "" || rest[0] == '.'
	}
	// GCC gives no linkage name to C++ functions with internal linkage.
	return isMangled(symbol) && !isMangled(described) && strings.Contains(symbol, strconv.Itoa(len(described))+described)
}

// marksBoundary recognises the labels that linker scripts put around code.
func marksBoundary(name string) bool {
	name = strings.TrimLeft(name, "_")
	return strings.HasSuffix(name, "text") || strings.HasSuffix(name, "_start") || strings.HasSuffix(name, "_end") ||
		strings.HasPrefix(name, "start_") || strings.HasPrefix(name, "stop_")
}
