package dwarf

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// A name is what one entry says about a function or a scope. The rest may be in the entry that it refers to.
type name struct {
	linkage, plain string
	origin         *name
	scope          *name  // what holds a C++ or Rust entry that has no linkage name
	line, file     uint32 // as in a model.Declaration
	tag            tag
}

const (
	maxChain  = 16 // of origins, or of scopes
	maxScoped = 4096
)

// A lateString is a string in a section too large to read at random.
type lateString struct {
	section *section
	offset  uint64
	into    *string
}

// A lateOrigin is a reference into another unit, which link-time optimization and dwz make.
type lateOrigin struct {
	file   *file
	offset uint64
	of     *name
	scoped bool // dwz's partial units do not say what their language is
}

// A namer makes the names of one unit's entries, and lists what they need from elsewhere.
type namer struct {
	unit   *unit
	scoped bool
	known  map[int]*name
	scopes []scope // nil until one is needed
	spare  []name

	declared []declaredIn

	strings []lateString
	origins []lateOrigin
}

// A scope is a namespace, a type or a function, with the positions of what it holds.
type scope struct {
	start, end int
	parent     int
}

func (n *namer) enter(u *unit, scoped bool) {
	n.unit, n.scoped, n.scopes, n.declared = u, scoped, nil, n.declared[:0]
	if n.known == nil || len(n.known) > 1<<10 { // clearing costs as much as the map has ever held
		n.known = map[int]*name{}
	}
	clear(n.known)
}

// ofCode returns the name of a function or inlined call whose entry has been decoded.
func (n *namer) ofCode(pos int, e *entry) *name {
	if origin := e.get(attrOrigin); origin.class == unitReference && !e.has(attrLinkageName) && !e.has(attrDeclLine) {
		return n.at(int(origin.n), 0)
	}
	return n.describe(pos, e, 0)
}

func (n *namer) at(pos, depth int) *name {
	if known := n.known[pos]; known != nil {
		return known
	}
	var e entry
	if depth < maxChain {
		n.unit.entryAt(pos, &e)
	} else {
		e.abbreviation = noEntry
	}
	return n.describe(pos, &e, depth)
}

func (n *namer) describe(pos int, e *entry, depth int) *name {
	if len(n.spare) == 0 {
		n.spare = make([]name, 128)
	}
	made, u := &n.spare[0], n.unit
	n.spare, n.known[pos] = n.spare[1:], made
	made.tag, made.line = e.tag, uint32(e.get(attrDeclLine).n)
	if e.has(attrDeclFile) {
		n.declared = append(n.declared, declaredIn{made, uint32(e.get(attrDeclFile).n)})
	}
	if e.has(attrLinkageName) {
		n.readString(e.get(attrLinkageName), &made.linkage)
		return made
	}
	n.readString(e.get(attrName), &made.plain)
	origin := e.get(attrOrigin)
	if origin.class == sectionReference && u.linked != u.file { // in a .dwp it counts from the unit's own piece
		origin.n += u.sectionBase
	}
	switch {
	case origin.class == unitReference:
		made.origin = n.at(int(origin.n), depth+1)
	case origin.class == sectionReference && origin.n >= u.extent.start && origin.n < u.extent.end:
		made.origin = n.at(int(origin.n-u.extent.start), depth+1)
	case origin.class == sectionReference && u.linked == u.file:
		n.origins = append(n.origins, lateOrigin{u.file, origin.n, made, n.scoped})
	case origin.class == supplementReference && u.worker.data.supplement != nil:
		n.origins = append(n.origins, lateOrigin{u.worker.data.supplement, origin.n, made, n.scoped})
	case origin.class == absent && n.scoped && e.tag != 0:
		if around := n.scopeAround(pos); around >= 0 {
			made.scope = n.at(around, depth+1)
		}
	}
	return made
}

func (n *namer) readString(v value, into *string) {
	u := n.unit
	if u.file.str.fitsCache() && v.class != supplementString {
		*into = string(u.text(v, u.data))
	} else if s, offset := u.locateString(v); s != nil {
		n.strings = append(n.strings, lateString{s, offset, into})
	} else {
		*into = string(u.text(v, u.data))
	}
}

// scopeAround returns the position of the innermost scope that holds an entry, or -1.
func (n *namer) scopeAround(pos int) int {
	if n.scopes == nil {
		n.scopes = n.unit.findScopes()
	}
	i := sort.Search(len(n.scopes), func(i int) bool { return n.scopes[i].start >= pos }) - 1
	for i >= 0 && n.scopes[i].end <= pos {
		i = n.scopes[i].parent
	}
	if i < 0 {
		return -1
	}
	return n.scopes[i].start
}

func (u *unit) findScopes() []scope {
	const deepest = 256
	scopes, around := []scope{}, -1
	var open []int // for each entry whose children are being walked, the scope around it
	for pos := u.first; pos < len(u.data); {
		start := pos
		var a *abbreviation
		switch a, pos = u.next(pos); {
		case a == nil && len(open) == 0:
			return scopes
		case a == nil:
			outer := open[len(open)-1]
			if outer != around {
				scopes[around].end = pos
			}
			around, open = outer, open[:len(open)-1]
		case !a.children:
			pos = u.skip(a, pos)
		case !mayHoldCode(a.tag, true) || len(open) == deepest:
			pos = u.skipTree(a, pos)
		default:
			open, pos = append(open, around), u.skip(a, pos)
			switch a.tag {
			case tagNamespace, tagClassType, tagStructureType, tagUnionType, tagEnumerationType, tagSubprogram:
				scopes, around = append(scopes, scope{start, len(u.data), around}), len(scopes)
			}
		}
	}
	return scopes
}

// followOrigins reads, in file order, the entries that names refer to in other units. Those may refer further.
func (p *pass) followOrigins(ctx context.Context) error {
	for range maxChain {
		var all []lateOrigin
		for _, w := range p.workers {
			all, w.names.origins = append(all, w.names.origins...), nil
		}
		for _, f := range []*file{p.main, p.supplement} {
			inFile := slices.DeleteFunc(slices.Clone(all), func(o lateOrigin) bool { return o.file != f })
			if len(inFile) == 0 {
				continue
			}
			if err := p.followInFile(ctx, f, inFile); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) followInFile(ctx context.Context, f *file, origins []lateOrigin) error {
	if err := p.completeIndex(ctx, f); err != nil {
		return err
	}
	slices.SortFunc(origins, func(a, b lateOrigin) int { return cmp.Compare(a.offset, b.offset) })
	var extents []span
	var groups [][]lateOrigin
	for len(origins) > 0 {
		if origins[0].offset >= f.info.size {
			_ = p.tolerate(ctx, f.info.errorAt(origins[0].offset, "a reference leads past the end of the section")) // the sweep checks ctx
			break
		}
		extent := f.extentAt(origins[0].offset)
		count := sort.Search(len(origins), func(i int) bool { return origins[i].offset >= extent.end })
		extents, groups, origins = append(extents, extent), append(groups, origins[:count]), origins[count:]
	}
	return p.sweep(ctx, f, extents, func(w *worker, i int) error {
		u, err := w.reader.load(f, extents[i].start, wholeUnit, 0)
		if err != nil {
			return err
		}
		w.names.enter(u, slices.ContainsFunc(groups[i], func(o lateOrigin) bool { return o.scoped }))
		for _, o := range groups[i] {
			o.of.origin = w.names.at(int(o.offset-u.extent.start), 0)
		}
		return u.err
	})
}

// readStrings reads the late strings in file order.
func (p *pass) readStrings(ctx context.Context) error {
	bySection := map[*section][]lateString{}
	for _, w := range p.workers {
		for _, s := range w.names.strings {
			bySection[s.section] = append(bySection[s.section], s)
		}
		w.names.strings = nil
	}
	for section, wanted := range bySection {
		slices.SortFunc(wanted, func(a, b lateString) int { return cmp.Compare(a.offset, b.offset) })
		var text string // a linker merges a string with the end of another, and so do we
		var start uint64
		for i, s := range wanted {
			if s.offset-start >= uint64(len(text)) {
				read, err := section.text(s.offset)
				if err := p.tolerate(ctx, err); err != nil {
					return err
				}
				if err != nil {
					break
				}
				text, start = string(read), s.offset
			}
			if *s.into = text[s.offset-start:]; i%1024 == 0 {
				if err := task.Check(ctx); err != nil {
					return err
				}
			}
		}
		if p.kept == nil {
			section.release()
		}
	}
	return nil
}

// resolve follows origins. It returns the linkage name if there is one, and else the plain name and its scope.
func (n *name) resolve() (linkage, plain string, scope *name) {
	for range maxChain {
		if n.linkage != "" {
			return n.linkage, "", nil
		}
		if plain = cmp.Or(plain, n.plain); n.origin == nil {
			break
		}
		n = n.origin
	}
	return "", plain, n.scope
}

func (n *name) declarationLine() uint32 {
	for i := 0; i < maxChain && n.line == 0 && n.origin != nil; i++ {
		n = n.origin
	}
	return n.line
}

// spell returns the name as the file has it, and with its scopes if that alone does not show them.
func (n *name) spell() (symbol, qualified string) {
	linkage, plain, scope := n.resolve()
	if scope == nil || plain == "" {
		return cmp.Or(linkage, plain), ""
	}
	qualified = plain
	for i := 0; scope != nil && i < maxChain && len(qualified) < maxScoped; i++ {
		linkage, part, outer := scope.resolve()
		switch {
		case linkage != "":
			part = demangle.Short(linkage)
		case part != "":
		case scope.tag == tagNamespace:
			part = "(anonymous namespace)"
		case strings.HasPrefix(qualified, "operator()"):
			part = "{lambda}"
		default:
			part = "{unnamed type}"
		}
		qualified, scope = part[:min(len(part), maxScoped)]+"::"+qualified, outer
	}
	return plain, qualified
}
