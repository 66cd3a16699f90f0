package procfs

import (
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
)

// skips counts the lines inside a list that are not its entries. A title above it and a prompt below it do no harm.
type skips struct {
	count, first int
	pending      int // since the last entry
	started      bool
}

// add notes a line that did not parse. One that looks like a part of an entry counts wherever it is.
func (s *skips) add(line textfile.Line, isPart bool) {
	if len(line.Body) == 0 || !s.started && !isPart {
		return
	}
	if s.count+s.pending == 0 {
		s.first = line.Number
	}
	if s.pending++; isPart {
		s.confirm()
	}
}

// confirm notes an entry, and reports whether lines were skipped before it.
func (s *skips) confirm() (gap bool) {
	gap = s.pending > 0
	s.count, s.pending, s.started = s.count+s.pending, 0, true
	return gap
}

func (s *skips) warning(kind finding.Kind) finding.Finding {
	if s.count == 0 {
		return finding.Finding{}
	}
	return finding.Finding{Kind: kind, Count: int64(s.count), At: int64(s.first)}
}

// doubt notes that symbols may be missing after an entry, in the order of the file. The kernel's own are sorted, so
// only that entry's extent is then unknown. A module's are not, so any of its symbols may run on over a missing one.
func (l *SymbolList) doubt(e entry) {
	if isModule(l.modules[e.module]) && e.module != 0 {
		l.doubtfulModules[e.module] = true
	} else {
		l.doubtfulAddresses[e.address] = true
	}
}

// noticeCut tells from its last entries whether a list has lost its end. The tail is a last line that did not parse.
func (l *SymbolList) noticeCut(tail []byte) {
	last := len(l.entries) - 1
	address, _ := textfile.Field(tail)
	_, isCut := textfile.Hex(address)
	const maxKernelGap = 256 << 20
	if e, before := l.entries[last], l.entries[max(last-1, 0)]; e.module == 0 &&
		(before.module != 0 || e.isCode() && before.address>>31 != 0 && e.address-before.address > maxKernelGap) { // the cut took the module's name
		l.entries, last, isCut = l.entries[:last], last-1, true
	}
	// Each module has a __this_module, late among its symbols, if the list has data at all.
	var described, hasStart, hasEnd, lastIsDescribed bool
	for _, e := range l.entries {
		switch l.name(e) {
		case "_stext":
			hasStart = true
		case "_etext":
			hasEnd = true
		case "__this_module":
			described, lastIsDescribed = true, e.module == l.entries[last].module
		}
	}
	e := l.entries[last]
	inModule := e.module != 0 && isModule(l.modules[e.module])
	if isCut || hasStart && !hasEnd && e.module == 0 || inModule && described && !lastIsDescribed {
		l.doubt(e)
		warning := finding.Finding{Kind: finding.ListCut}
		if inModule {
			warning.Module = l.modules[e.module]
		}
		l.Warnings.Add(warning)
	}
}
