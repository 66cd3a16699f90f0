package match

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

const (
	// maxClues is how many addresses are held against one file, and maxDecoded how much of its code is decoded for them.
	maxClues   = 512
	maxDecoded = 1 << 20
	pageSize   = 4096
)

// An outcome is what one clue says of a file.
type outcome uint8

const (
	silent  outcome = iota
	fits            // it starts an instruction, follows a call, or lies where the symbols say
	doubted         // it should follow a call and does not, which can have an innocent cause
	misfits         // it cannot be of this file
)

// A tally is what a recording says of a file that no build-id vouches for.
type tally struct {
	fits, leafFits  int
	misfits, doubts int
	chained, strays int // callers in chains that may be junk, and that do not fit
}

func (t *tally) count(o outcome, of role) {
	switch {
	case o == silent, o == doubted && of == afterLibc:
	case o == fits:
		t.fits, t.leafFits = t.fits+1, t.leafFits+Score(of == leaf)
	case of == stray:
		t.strays++
	case of == chained:
		t.chained++
	case o == doubted:
		t.doubts++
	default:
		t.misfits++
	}
}

// contradicts allows for what the right file meets too: a line that was garbled in a log, one return address that
// a runtime made up, and junk in chains of frame pointers.
func (t tally) contradicts() bool {
	excused := t.misfits == 0 && t.doubts+t.chained == 1 && t.fits > 0
	return !excused && 20*(t.misfits+t.doubts)+4*t.chained > t.fits ||
		t.misfits >= 4 && 200*t.misfits > t.fits ||
		t.strays >= 4 && t.strays > 3*t.fits && t.leafFits < 3
}

// supports reports whether luck cannot explain the fit. One x86-64 address in four starts an instruction.
func (t tally) supports() bool {
	return t.misfits+t.doubts == 0 && !t.contradicts() && t.leafFits+3*(t.fits-t.leafFits) >= 6
}

func (t tally) evidence() model.Evidence {
	checked := t.fits + t.misfits + t.doubts + t.chained
	if t.contradicts() {
		checked += t.strays
	}
	return model.Evidence{Fits: int32(t.fits), Checked: int32(checked)}
}

// against puts evidence into a finding that counts what does not fit.
func against(kind finding.Kind, e model.Evidence, file, module string) finding.Finding {
	return finding.Finding{Kind: kind, File: file, Module: module, Count: int64(e.Checked - e.Fits), Total: int64(e.Checked)}
}

// A trial is a file against a module.
type trial struct {
	module model.Module
	file   catalog.ID
}

// weigh holds the recording's addresses in a module against a file.
func (m *Matcher) weigh(ctx context.Context, module model.Module, f *catalog.File) tally {
	if m.recording == nil || module.Kind.InKernel() { // where the kernel lay is not known yet
		return tally{}
	}
	key := trial{sameFile(module), m.Library.sameBuild(f)[0].ID()}
	t, known := m.tallies[key]
	if known {
		return t
	}
	clues, files := m.gatherClues(ctx).byModule[key.module], m.Library.complete(ctx, verdict{files: m.Library.sameBuild(f)}).files
	opened, err := m.Library.Object(ctx, files)
	if err != nil {
		return t // naming meets the same error, and reports it
	}
	examine := newExaminer(opened.Object)
	for _, c := range spread(clues) {
		t.count(examine.user(c), c.role)
	}
	// Other tools merge and adjust the mappings that the kernel gave them.
	if module.Kind == model.UserFile && (m.recording.Timed || m.recording.Kind == model.Dump) {
		t.count(judgeMappings(clues, opened.Segments(), opened.Runnable()), caller)
	}
	// Without the file's unwind tables, fewer addresses are found than the ones that refuted it.
	if earlier := m.earlier[key]; earlier.contradicts() && !t.contradicts() {
		t = earlier
	}
	m.tallies[key] = t
	return t
}

// spread returns at most maxClues clues from all over a file, in order of address.
func spread(clues []clue) []clue {
	slices.SortFunc(clues, func(a, b clue) int {
		return cmp.Or(cmp.Compare(a.Address-a.mapping.Start+a.mapping.Offset, b.Address-b.mapping.Start+b.mapping.Offset), cmp.Compare(a.role, b.role))
	})
	if len(clues) <= maxClues {
		return clues
	}
	some := make([]clue, maxClues)
	for i := range some {
		some[i] = clues[i*(len(clues)-1)/(maxClues-1)]
	}
	return some
}

// WeighKernel holds the addresses in the kernel or one of its modules against its files, once link can place them.
// A kernel patches its own code as it boots, so it takes a third of them to contradict the files.
func (b *Binding) WeighKernel(ctx context.Context, m *Module, link func(model.Location) (uint64, bool)) (e model.Evidence, contradicted bool) {
	var clues []clue
	for id, role := range b.gatherClues(ctx).roles {
		if at := model.LocationID(id); role != useless && b.Profile.Places[id].Module == m.ID && b.Given(at).Symbol == "" {
			clues = append(clues, clue{Location: new(b.Location(at)), mapping: &model.Mapping{}, role: role})
		}
	}
	examine := newExaminer(m.Object.Object)
	for _, c := range spread(clues) {
		if address, ok := link(*c.Location); ok {
			o := examine.code(address+c.Address-c.Lookup(), c)
			e.Fits, e.Checked = e.Fits+int32(Score(o == fits)), e.Checked+int32(Score(o != silent))
		}
	}
	return e, e.Checked-e.Fits >= 3 && 3*(e.Checked-e.Fits) > e.Checked
}

// An examiner tests addresses against one file's code.
type examiner struct {
	file *object.Object
	arch code.Arch
	room budget.Budget

	function   code.Function // the last that was decoded
	boundaries code.Boundaries
}

func newExaminer(file *object.Object) *examiner {
	return &examiner{file: file, arch: code.ForMachine(file.Machine()), room: maxDecoded}
}

// user tests a clue from a process, by its printed name if it has one and then by its code.
func (e *examiner) user(c clue) outcome {
	address, placed := uint64(0), false
	if c.mapping.Placed() {
		if address, placed = e.file.Address(*c.mapping, c.Lookup()); !placed {
			return misfits
		}
		address += c.Address - c.Lookup()
	}
	namesakes := slices.DeleteFunc(slices.Clone(e.file.Symbols(c.given.Symbol)), func(s object.Symbol) bool { return !e.file.InCode(s.Address) })
	if !c.given.HasOffset || len(namesakes) == 0 || e.arch == code.Unsupported { // a tracer may have had better files
		if !placed {
			return silent
		}
		return e.code(address, c)
	}
	// Some tools step back into the call for the offset and not for the address, or the other way round.
	const maxStep = 4
	hasAddress := c.Flags&model.NoAddress == 0
	fitting := slices.DeleteFunc(namesakes, func(s object.Symbol) bool {
		own := s.Address + c.given.Offset + maxStep
		return placed && own-address > 2*maxStep || !placed && hasAddress && (own-c.Address)%pageSize > 2*maxStep
	})
	switch {
	case len(fitting) == 0:
		return misfits
	case placed:
		return cmp.Or(e.code(address, c), fits)
	case len(fitting) > 1:
		return silent
	}
	if o := e.code(fitting[0].Address+c.given.Offset, c); o != silent || !hasAddress {
		return o
	}
	return fits
}

// code tests an address, as it was recorded, against the instructions around it.
func (e *examiner) code(address uint64, c clue) outcome {
	isReturn := c.Flags&model.Return != 0
	switch {
	case !e.file.InCode(address - uint64(Score(isReturn))):
		if c.role == leaf {
			return misfits
		}
		return doubted
	case e.arch == code.Unsupported || e.file.Marked(object.AfterCall, address) == code.Unknown:
		return silent
	case e.arch == code.ARM64:
		// A caller that is not a return address has been stepped back into its call, or was interrupted.
		if c.role != leaf && (e.followsCall(address&^3) || !isReturn && e.followsCall(address&^3+4)) {
			return fits
		}
		if !isReturn || c.role == leaf || e.isEntered(address) {
			return silent
		}
		return doubted
	}
	starts := e.startsInstruction(address)
	switch {
	case c.role != leaf && starts != code.No && e.followsCall(address), starts == code.Yes && c.role == leaf:
		return fits
	case e.followsCall(address+1) && e.startsInstruction(address+1) != code.No: // stepped back, as pprof and sanitizers do
		return fits
	case starts == code.No:
		return misfits
	case !isReturn || c.role == leaf || e.isEntered(address):
		return silent
	}
	return doubted
}

func (e *examiner) followsCall(address uint64) bool {
	return e.file.Marked(object.AfterCall, address) == code.Yes
}

func (e *examiner) startsInstruction(address uint64) code.Answer {
	if answer := e.file.BundledStart(address); answer != code.Unknown {
		return answer
	}
	if address-e.function.Start >= e.function.Size {
		function, ok := e.file.FunctionAt(address)
		if !ok || function.Size > object.MaxDecodedFunction || !e.room.Spend(int64(function.Size)) {
			return code.Unknown
		}
		e.function, e.boundaries = function, e.arch.Boundaries(e.file.ReadAt(function.Start, int(function.Size)))
	}
	return e.boundaries.StartsAt(address - e.function.Start)
}

// isEntered reports whether an address can stand in a stack though no call leads back to it: a function's start, to
// which junk and makecontext point; a signal trampoline; or in Go any instruction, where its runtime fakes a call.
func (e *examiner) isEntered(address uint64) bool {
	function, ok := e.file.FunctionAt(address)
	return ok && function.Start == address || e.arch == code.AMD64 && e.file.Go() != nil ||
		e.file.Marked(object.Sigreturn, address) == code.Yes
}
