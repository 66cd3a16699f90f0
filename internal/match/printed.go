package match

import (
	"cmp"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// PrintedEvidence counts how many of a trace's "name+offset/size" frames fit a module's symbols.
type PrintedEvidence struct {
	seen          map[string]bool
	fits, misfits int
	example       string
}

func (e *PrintedEvidence) count(name string, fits bool) {
	if e.seen == nil {
		e.seen = map[string]bool{}
	}
	if e.seen[name] {
		return
	}
	if e.seen[name] = true; fits {
		e.fits++
	} else {
		e.misfits++
		e.example = cmp.Or(e.example, name)
	}
}

// Judge withdraws a module's files if the trace shows them to be of another build, and reports whether they stay.
// It allows for a stray misfit, such as a live-patched function or a line that was garbled in the log.
func (e *PrintedEvidence) Judge(b *Binding, m *Module) bool {
	if m.Match == model.ByBuildID {
		return true
	}
	if m.Kind.InKernel() { // a process's names were weighed with its addresses
		m.Evidence.Fits, m.Evidence.Checked = m.Evidence.Fits+int32(e.fits), m.Evidence.Checked+int32(e.fits+e.misfits)
	}
	if e.misfits <= e.fits/20 {
		return true
	}
	if m.Match == model.ByUser {
		b.Contradict(m)
		return true
	}
	b.Withdraw(m, model.BuildIDMismatch, finding.Finding{
		Kind: finding.OtherThanTrace, File: m.ELF[0].Name, Count: int64(e.misfits), Total: int64(e.misfits + e.fits), Text: e.example,
	})
	return false
}

// Find returns the address of a frame that was printed by name. Its own address, if placed, or else its size chooses among namesakes.
func (e *PrintedEvidence) Find(m *Module, given *model.Given, location model.Location, virtual uint64, placed bool) (uint64, bool) {
	if !given.HasOffset {
		return virtual, placed
	}
	offset := given.Offset
	if location.Flags&model.Return != 0 && offset > 0 {
		offset--
	}
	namesakes := m.Object.Symbols(given.Symbol)
	fitting := slices.DeleteFunc(slices.Clone(namesakes), func(s object.Symbol) bool {
		return !m.Object.InCode(s.Address) || placed && s.Address+offset != virtual && s.Address+offset != virtual+1 || !hasSize(m, s, given.Size)
	})
	// A name that is absent proves nothing unless the kernel printed it: a tracer may have had better files.
	if (given.Size != 0 || placed && len(namesakes) > 0) && (len(namesakes) > 0 || m.Kind.InKernel()) {
		e.count(given.Symbol, len(fitting) > 0)
	}
	if len(namesakes) == 0 && !m.Kind.InKernel() {
		return virtual, placed
	}
	if len(fitting) == 0 || slices.ContainsFunc(fitting, func(s object.Symbol) bool { return s.Address != fitting[0].Address }) {
		return 0, false
	}
	return fitting[0].Address + offset, true
}

// hasSize reports whether a symbol can have a printed size, which in the kernel runs to the next symbol.
func hasSize(m *Module, s object.Symbol, size uint64) bool {
	if size == 0 || size == s.Size {
		return true
	}
	next, ok := m.Object.NextSymbol(s.Address)
	if last := !ok || !m.Object.InCode(next); last { // then it runs to the end of the module's code
		return size >= s.Size
	}
	return size == next-s.Address
}
