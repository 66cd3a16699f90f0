package trace

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

const (
	maxRun        = 1 << 16 // frames; a longer stack or list goes on as another
	maxGap        = 12      // lines between two numbered frames, such as registers or other threads' messages
	maxDetailsGap = 400     // the same for lines that are indented further, such as a frame's variables

	indexStyles = grammar.HashIndex | grammar.ColonIndex | grammar.DotIndex | grammar.SharpIndex | grammar.LetterIndex
)

// A run is neighbouring frames of one shape.
type run struct {
	frames    []frame
	next      int  // the index of the line after the last frame
	countdown bool // the numbers fall
	missing   int  // the index of a line before which numbers are skipped, or 0
}

// run gathers the frames that start at a line, and takes them if they are a stack or a list.
func (p *parser) run(i int) int {
	first, next, ok := p.frameAt(i)
	if !ok || isKernels(&first) && !first.Has(grammar.HashIndex) || first.grade() < sure && (i < p.barren || !p.mayStart(&first)) {
		return 0
	}
	if inReport := p.log.open != nil || p.log.report != noReport; inReport && first.OnlyAddress() && first.Has(grammar.BareHex) && p.message(i-1) != "" {
		return 0 // old kernels print the words on the stack
	}
	r := run{frames: []frame{first}, next: next}
	for !first.Has(grammar.Fault) && len(r.frames) < maxRun && p.extend(&r) {
		continue
	}
	heading := p.headingAbove(i)
	headed := heading >= 0 || p.lines[i].headed || isHeading(first.Lead)
	role, ok := p.roleOf(r.frames, headed)
	if !ok {
		p.barren = r.next
		return 0
	}
	if role == sample {
		p.checkEnd(&r)
		p.tell(heading)
	}
	if r.countdown && first.Has(grammar.AfterAt) || strings.Contains(p.message(heading), "most recent call last") {
		slices.Reverse(r.frames)
	}
	for frames := range splitAtProbes(r.frames) {
		s := newStack("")
		if s.frames, s.role, s.headed = frames, role, headed; role != listed {
			s.thread.Title = p.titleAbove(min(frames[0].at, frames[len(frames)-1].at))
			p.describe(s, r.next)
		}
		p.settle(s)
		p.add(s)
	}
	return r.next
}

func (p *parser) mayStart(f *frame) bool {
	switch {
	case f.Has(grammar.Noisy):
		return false
	case f.Located() || f.Has(grammar.Inlined|grammar.Arguments):
		return true
	case f.Any(indexStyles):
		return f.Index <= 1 || f.Has(grammar.HashIndex)
	}
	return f.Has(grammar.HasIndex) && f.Index == 0 && f.Has(grammar.Qualified) || f.isNamedPlace()
}

// isNamedPlace reports whether a frame is a name with its file, as a runtime prints those that it has resolved.
func (f *frame) isNamedPlace() bool {
	return f.Name != "" && f.Lead == "" && !f.Has(grammar.HasIndex) && (f.Line != 0 || grammar.IsPath(f.Module))
}

// extend adds the next frame to a run, and reports whether there is one.
func (p *parser) extend(r *run) bool {
	last := &r.frames[len(r.frames)-1]
	numbered := r.frames[0].Has(grammar.HasIndex) && !last.Has(grammar.LetterIndex)
	others := 0
	for i := r.next; i < len(p.lines) && i-r.next < maxDetailsGap; i++ {
		if p.message(i) == "" {
			if !numbered {
				return false
			}
			continue
		}
		f, next, ok := p.frameAt(i)
		isDetail := p.lines[i].indent > p.lines[last.at].indent
		switch tag := p.lines[i].tag; {
		case tag != 0 && p.lines[last.at].tag != 0 && tag != p.lines[last.at].tag: // another program wrote to the log meanwhile
			if ok && f.grade() == sure || i-r.next > maxGap {
				return false
			}
			continue
		case !ok || f.Has(grammar.Fault):
		case numbered && r.takesNumbered(&f, i == r.next), !numbered && r.takes(&f):
			r.frames, r.next = append(r.frames, f), next
			return true
		case numbered && f.Has(grammar.HasOffset) && registerNamed(f.Lead) == programCounter: // where crash(8) found an exception
			f.Index, f.Shape = last.Index, f.Shape|grammar.Interrupted|last.Shape&(indexStyles|grammar.HasIndex)
			r.frames, r.next = append(r.frames, f), next
			return true
		case f.grade() == sure && (!isDetail || f.Has(grammar.HasIndex) || !numbered), numbered && f.Any(last.Shape&indexStyles) && !isDetail:
			return false
		}
		if strings.HasSuffix(p.message(i), "stack scanning") && !last.Has(grammar.Doubtful) {
			last.Shape |= grammar.Doubtful
		}
		if !isDetail {
			others++
		}
		if numbered && others > maxGap || !numbered && (others > 0 || i-r.next >= 2) {
			return false
		}
	}
	return false
}

// takesNumbered reports whether a frame has the run's next number. A sure one may skip some, which a log has then lost.
func (r *run) takesNumbered(f *frame, adjacent bool) bool {
	last := &r.frames[len(r.frames)-1]
	if !f.Has(grammar.HasIndex) || f.Shape&indexStyles != last.Shape&indexStyles || f.Has(grammar.Noisy) {
		return false
	}
	bothSure := f.grade() == sure && last.grade() == sure
	step := f.Index - last.Index
	if len(r.frames) == 1 && step == -1 && bothSure && (adjacent || f.Has(grammar.AfterAt)) {
		r.countdown = true
	}
	if r.countdown {
		step = -step
	}
	switch {
	case step == 1:
		return f.Located() || similar(f.Lead, last.Lead) || len(r.frames) == 1 && f.Lead == ""
	case step == 0: // calls that were inlined may share a number, and Google Play gives all the same
		return adjacent && bothSure && (f.Address == last.Address && f.Name != last.Name || f.Has(grammar.AfterPC))
	case step > 1 && bothSure && f.at-last.at <= maxGap:
		r.missing = f.at
		return true
	}
	return false
}

// takes reports whether a frame goes on with a run that has no numbers.
func (r *run) takes(f *frame) bool {
	last := &r.frames[len(r.frames)-1]
	const marks = grammar.Bracketed | grammar.AtSign
	switch {
	case f.Has(grammar.LetterIndex) || last.Has(grammar.LetterIndex):
		return f.Has(grammar.LetterIndex) && last.Has(grammar.LetterIndex)
	case f.Has(grammar.Noisy) || isKernels(f) || f.Name == "" && f.File != "" && !f.hasAddress():
		return false
	case f.grade() == sure && last.grade() == sure && f.Any(last.Shape&marks) && (!f.Has(grammar.HasIndex) || f.Index > 1):
		return true
	case f.Has(grammar.HasIndex):
		return false
	case f.Has(grammar.Labelled) != last.Has(grammar.Labelled) && f.Name == "" && last.Name == "":
		return false
	case !f.Located():
		return f.isNamedPlace() && (last.grade() == sure || last.isNamedPlace())
	case !last.Located() && !last.Has(grammar.Inlined) && r.frames[0].grade() == weak:
		return f.Has(grammar.Labelled) || f.Any(last.Shape&grammar.Qualified)
	case f.Has(grammar.Titled) || last.Has(grammar.Titled) || len(r.frames) == 1 && last.grade() == sure && f.Lead == "" && strings.ContainsAny(last.Lead, ":="):
		return true
	}
	// A heading may share its line with the first frame.
	return similar(f.Lead, last.Lead) && (f.Lead != "" || f.grade() > weak || f.hasAddress()) || len(r.frames) == 1 && f.grade() > weak && isHeading(last.Lead)
}

// roleOf tells what a run of frames is, if anything.
func (p *parser) roleOf(frames []frame, headed bool) (role, bool) {
	var grades [sure + 1]int
	located, bare := 0, 0
	for i := range frames {
		f := &frames[i]
		if grades[f.grade()]++; f.Located() {
			located++
		}
		if f.OnlyAddress() {
			bare++
		}
	}
	first := &frames[0]
	numbered, marked := first.Has(grammar.HasIndex), first.Any(grammar.HashIndex|grammar.Bracketed|grammar.AtSign|grammar.AfterAt)
	switch {
	case first.Has(grammar.Fault | grammar.HasAddress):
		return sample, true
	case len(frames) == 1 && grades[sure] == 1:
		isWhole := first.Any(indexStyles&^grammar.LetterIndex) && first.Index <= 1 || first.Has(grammar.AfterAt) && !numbered && first.Lead == ""
		if headed || isWhole || first.Size != 0 && first.Offset == 0 || p.bpftrace {
			return sample, true
		}
		return lone, first.Name != "" || first.File == ""
	case !numbered && !slices.ContainsFunc(frames, func(f frame) bool { return !f.Has(grammar.HasAddress) || f.Address != 0 }):
		return sample, false // a table's column of zeros
	case grades[sure] > 0:
		return sample, true
	case located == 0:
		return sample, headed && numbered && len(frames) > 1
	case isTable(frames) && (numbered || headed || bare < len(frames) || first.Lead != ""):
		return sample, false
	case headed && (len(frames) > 1 || first.grade() > weak):
		return sample, true
	case numbered:
		return sample, grades[likely] > 1 && first.Index <= 1 && (marked || 2*bare < len(frames) && first.hasAddress())
	case bare < len(frames) && len(frames) == 1:
		return lone, grades[likely] == 1
	case bare < len(frames):
		return sample, grades[likely] > 1 && !slices.ContainsFunc(frames, isConstant)
	case first.Lead != "" || first.Has(grammar.Labelled):
		return sample, false
	case (p.bpftrace || marked || p.lines[first.at].indent == 1) && grades[likely] > 0 && !isTable(frames): // SystemTap indents a stack by one space
		return sample, true
	}
	return listed, !strings.HasSuffix(p.message(first.at), ",")
}

// isConstant reports whether a number with a name is likelier to be a line of a table of constants than a frame.
func isConstant(f frame) bool {
	return f.hasAddress() && f.Name != "" && f.Module == "" && !f.Any(grammar.HasOffset|grammar.WordIn|grammar.Bracketed) && !grammar.IsCodeAddress(f.Address)
}

// isTable reports whether the addresses of some frames are aligned or ordered as no calls leave them:
// those are pointers, the starts of functions or libraries, or a listing of code.
func isTable(frames []frame) bool {
	const minAligned, minOrdered = 5, 8
	var bits, previous uint64
	count, starts, ordered := 0, 0, true
	for i := range frames {
		if f := &frames[i]; f.hasAddress() {
			bits, ordered, previous = bits|f.Address, ordered && f.Address > previous, f.Address
			if count++; f.Address%16 == 0 {
				starts++
			}
		}
	}
	return count >= minAligned && (bits%8 == 0 || ordered && 2*starts > count) || count >= minOrdered && ordered || count > 0 && bits&minAddress == 0 && !frames[0].OnlyAddress()
}

// checkEnd notes what is missing from a stack: numbers within it, or the end of its last line.
func (p *parser) checkEnd(r *run) {
	if r.missing > 0 {
		p.noteDamage(r.missing - 1)
	}
	for i := range r.frames {
		if r.frames[i].cut {
			p.noteDamage(r.frames[i].at)
		}
	}
	if last := len(r.frames) - 1; r.next == len(p.lines)-1 && p.lines[r.next].cut && !r.frames[last].cut {
		p.noteDamage(r.next)
	}
}

// splitAtProbes yields the stacks that a tracer printed with nothing between them.
// Only the function that is probed appears at its first byte, so that is where the next one starts.
func splitAtProbes(frames []frame) func(yield func([]frame) bool) {
	return func(yield func([]frame) bool) {
		first := 0
		for i := 1; i < len(frames); i++ {
			if f := &frames[i]; f.Size != 0 && f.Offset == 0 && !f.Has(grammar.Doubtful) && !strings.Contains(f.Before, "Returning to") {
				if !yield(frames[first:i]) {
					return
				}
				first = i
			}
		}
		yield(frames[first:])
	}
}

// row reads a line of several addresses. With only spaces between them it is a stack, as SystemTap's backtrace() gives one.
func (p *parser) row(i int) int {
	message := p.lines[i].message
	if strings.Count(message, "0x") < 2 && !strings.HasPrefix(message, "ffff") && !p.lines[i].headed && !isHeading(message[:min(len(message), maxWidth)]) {
		return 0
	}
	if p.lines[i].cut {
		message = wholePart(message)
	}
	parts, commas := p.grammar.Row(message)
	if parts == nil {
		return 0
	}
	s := newStack("")
	for _, part := range parts {
		s.frames = append(s.frames, frame{Frame: part, at: i, line: p.lines[i].number})
	}
	lead, isBare := parts[0].Lead, parts[0].Has(grammar.BareHex)
	inReport := p.log.open != nil || p.log.report != noReport
	s.headed = !inReport && (isHeading(lead) || p.lines[i].headed || lead == "" && p.headingAbove(i) >= 0)
	switch junk := slices.IndexFunc(parts, func(f grammar.Frame) bool { return f.Has(grammar.HasAddress) && f.Address <= minAddress }); {
	case s.headed && (junk < 0 || junk > 1) && !isTable(s.frames):
	case lead != "" || isBare && inReport && p.message(i-1) != "" || strings.HasSuffix(message, ","):
		return 0
	case commas || isBare:
		s.role = listed
	case junk >= 0 && junk < len(parts)-1:
		return 0
	case isTable(s.frames):
		s.role = doubtful
	}
	if s.role != listed {
		s.thread.Title = p.titleAbove(i)
		p.describe(s, i+1)
	}
	if p.lines[i].cut {
		p.noteDamage(i)
	}
	p.settle(s)
	p.add(s)
	return i + 1
}

// settle gives a stack's frames what no one line says.
func (p *parser) settle(s *stack) {
	lead := ""
	for i := range s.frames {
		if f := &s.frames[i]; !f.Has(grammar.Titled) && !f.Has(grammar.HasIndex) {
			lead = f.Lead
		}
	}
	for i := range s.frames {
		f := &s.frames[i]
		if f.Has(grammar.Titled) {
			f.untitle(lead)
		}
		if f.Has(grammar.Doubtful) {
			f.flags |= model.Inexact
		}
		// A symbolizer gives each call that was inlined at an address a line of its own.
		if next := i + 1; next < len(s.frames) && f.hasAddress() && f.Address == s.frames[next].Address && f.Line != 0 && f.Name != s.frames[next].Name {
			f.Shape |= grammar.Inlined
		}
	}
	markKernel(s.frames)
	if s.role == listed {
		return
	}
	p.leadWithCounter(s)
	dialectOf(s.frames).apply(s.frames)
	shareBases(s.frames)
	p.notes.identify(s.frames)
	for i := range s.frames {
		if f := &s.frames[i]; f.hasAddress() && f.Address == p.notes.counter {
			f.flags &^= model.Return
		}
	}
}

// leadWithCounter deals with a program counter that a handler prints above its stack. It is the leaf unless the stack has it too.
func (p *parser) leadWithCounter(s *stack) {
	first := &s.frames[0]
	if registerNamed(first.Lead) != programCounter || len(s.frames) == 1 {
		return
	}
	p.notes.counter = first.Address
	if slices.ContainsFunc(s.frames[1:], func(f frame) bool { return f.Address == first.Address }) {
		p.found = append(p.found, newMention(*first))
		s.frames = s.frames[1:]
	}
}

// shareBases places frames that name only their module by one that has an offset in it too.
func shareBases(frames []frame) {
	var placed map[string]*frame
	for i := range frames {
		if f := &frames[i]; f.Has(grammar.HasAddress|grammar.HasModuleOffset) && f.Module != "" && !f.Has(grammar.FileOffset) {
			if placed == nil {
				placed = map[string]*frame{}
			}
			placed[f.Module] = f
		}
	}
	for i := 0; placed != nil && i < len(frames); i++ {
		f := &frames[i]
		if other := placed[f.Module]; other != nil && f.hasAddress() && !f.Has(grammar.HasModuleOffset) && other.Address-other.ModuleOffset <= f.Address {
			f.ModuleOffset, f.origin = f.Address-(other.Address-other.ModuleOffset), other.origin
			f.Shape |= grammar.HasModuleOffset
		}
	}
}
