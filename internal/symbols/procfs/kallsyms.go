// Package procfs reads the lists that Linux gives in /proc: kallsyms (and System.map), modules and a process's maps.
package procfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
)

// ErrHidden is returned for a list in which the kernel replaced every address with zero.
var ErrHidden = errors.New("all its addresses are zero, because kernel.kptr_restrict hides them; " +
	"copy it again as root, after `sysctl kernel.kptr_restrict=1` if that is set to 2")

// The largest kernels have under a million symbols.
const (
	maxSymbols   = 4_000_000
	maxNameBytes = 256 << 20
)

// placeholder starts the one line that Debian's kernel packages have in place of System.map.
const placeholder = "The real System.map is in"

// IsSymbols reports whether a file starts like kallsyms or System.map.
func IsSymbols(head []byte) bool {
	return textfile.Mostly(head, func(line []byte) bool {
		_, ok := parseSymbol(line)
		return ok || isPlaceholder(line)
	})
}

func isPlaceholder(line []byte) bool {
	return bytes.HasPrefix(line, []byte("ffffffffffffffff B "+placeholder))
}

type symbolLine struct {
	address      uint64
	kind         byte // as nm gives it
	name, module []byte
}

// parseSymbol reads "ADDRESS KIND NAME [MODULE]".
func parseSymbol(line []byte) (s symbolLine, ok bool) {
	address, rest := textfile.Field(line)
	kind, rest := textfile.Field(rest)
	s.name, rest = textfile.Field(rest)
	if len(kind) != 1 || len(s.name) == 0 || len(s.name) > math.MaxUint16 {
		return s, false
	}
	if s.kind = kind[0]; (s.kind|0x20 < 'a' || s.kind|0x20 > 'z') && s.kind != '?' {
		return s, false
	}
	if len(rest) > 0 {
		if len(rest) < 3 || rest[0] != '[' || rest[len(rest)-1] != ']' {
			return s, false
		}
		s.module = rest[1:bytes.IndexByte(rest, ']')]
	}
	s.address, ok = textfile.Hex(address)
	// Some 4.x kernels print a hidden address as they do any null pointer.
	return s, ok && (len(address) == 16 || len(address) == 8) || string(address) == "(null)"
}

// isLabel reports whether a name is the assembler's own: ARM's $x and $d markers, and local labels.
func isLabel(name []byte) bool { return name[0] == '$' || bytes.HasPrefix(name, []byte(".L")) }

// ReadSymbols reads kallsyms or System.map. Where lines are damaged or missing, it names nothing.
func ReadSymbols(ctx context.Context, src source.Source) (*SymbolList, error) {
	const typicalLine, maxGuess = 40, 1 << 19
	guess := min(src.Size()/typicalLine, maxGuess)
	list := &SymbolList{
		entries: make([]entry, 0, guess), modules: []string{""},
		doubtfulAddresses: map[uint64]bool{}, doubtfulModules: map[uint32]bool{},
	}
	var names strings.Builder
	names.Grow(int(guess) * typicalLine / 2)
	moduleIDs := map[string]uint32{"": 0}
	var module uint32
	var highest uint64
	var skipped skips
	var tail []byte

	lines := textfile.NewReader(ctx, src, task.Step{Action: finding.ReadingSymbolList})
	for line := range lines.Lines {
		s, ok := parseSymbol(line.Body)
		if !ok && isPlaceholder(line.Body) {
			return nil, errors.New("it is only a placeholder: the real System.map is in the kernel's -dbg package")
		}
		if line.Number > maxSymbols || names.Len() > maxNameBytes {
			return nil, fmt.Errorf("it has more than %d lines or %d MiB of names, the limits for a kernel's symbols", maxSymbols, maxNameBytes>>20)
		}
		if !ok {
			if skipped.add(line, false); len(line.Body) > 0 && skipped.pending == 1 {
				tail = append(tail[:0], line.Body...)
			}
			continue
		}
		if isLabel(s.name) {
			continue
		}
		if string(s.module) != list.modules[module] {
			module = intern.Value(moduleIDs, &list.modules, string(s.module))
		}
		list.entries = append(list.entries, entry{
			address: s.address, name: uint32(names.Len()), length: uint16(len(s.name)), module: module, kind: s.kind,
		})
		if last := len(list.entries) - 1; skipped.confirm() {
			if list.doubt(list.entries[last-1]); module != 0 {
				list.doubt(list.entries[last])
			}
		}
		names.Write(s.name)
		tail = tail[:0]
		highest = max(highest, s.address)
	}
	list.names = names.String()
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case len(list.entries) == 0:
		return nil, errors.New("it holds no symbols")
	case highest == 0:
		return nil, ErrHidden
	}
	if warning := skipped.warning(finding.ListGaps); !warning.IsZero() {
		list.Warnings.Add(warning)
	}
	list.noticeCut(tail)
	list.sort()
	if highest < 1<<31 && list.Find("_stext", "") == nil && list.Find("_text", "") == nil {
		return nil, errors.New("it lists the symbols of a program, not of a kernel; drop the program itself")
	}
	return list, nil
}

// sort orders the entries by address, with the absolute ones last. The kernel's own come sorted, and modules' do not.
func (l *SymbolList) sort() {
	var absolute []entry
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool {
		isAbsolute := e.kind|0x20 == 'a'
		if isAbsolute {
			absolute = append(absolute, e)
		}
		return isAbsolute
	})
	sorted := min(1, len(l.entries))
	for sorted < len(l.entries) && l.entries[sorted-1].address <= l.entries[sorted].address {
		sorted++
	}
	byAddress := func(a, b entry) int { return cmp.Compare(a.address, b.address) }
	rest := slices.Clone(l.entries[sorted:])
	slices.SortFunc(rest, byAddress)
	for to := len(l.entries) - 1; len(rest) > 0; to-- {
		if last := rest[len(rest)-1]; sorted > 0 && l.entries[sorted-1].address > last.address {
			sorted--
			l.entries[to] = l.entries[sorted]
		} else {
			l.entries[to], rest = last, rest[:len(rest)-1]
		}
	}
	l.placed = len(l.entries)
	l.entries = append(l.entries, absolute...)
}
