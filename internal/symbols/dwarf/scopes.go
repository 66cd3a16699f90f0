package dwarf

import (
	"cmp"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// maxVariables bounds the variables of one frame.
const maxVariables = 4096

// A Function is one function's code, with all that was inlined into it.
type Function struct {
	Entry uint64

	node     node
	calls    []*CallSite // nil until they are needed
	prologue uint64      // where it ends; 0 until it is needed
}

type functionRange struct {
	span
	pos int
}

// FunctionAt returns the function whose code holds an address, or nil.
func (r *Reader) FunctionAt(address uint64) *Function {
	t := r.treeFor(address)
	if t == nil {
		return nil
	}
	if t.code == nil {
		t.findCode()
	}
	i := slices.IndexFunc(t.code, func(f functionRange) bool { return address >= f.start && address < f.end })
	if i < 0 {
		return nil
	}
	pos := t.code[i].pos
	if t.functions[pos] == nil {
		n := t.node(pos)
		t.functions[pos] = &Function{Entry: n.entryAddress(), node: n}
	}
	return t.functions[pos]
}

func (t *tree) findCode() {
	t.code = []functionRange{}
	for pos := t.first; pos < len(t.data) && len(t.code) < maxClaims; {
		shape, fields := t.next(pos)
		if shape == nil {
			pos = fields
			continue
		}
		if shape.tag == tagSubprogram {
			for _, s := range (node{t, shape, pos, fields}).ranges() {
				if t.reader.data.program.InCode(s.start) {
					t.code = append(t.code, functionRange{s, pos})
				}
			}
		}
		pos = t.skip(shape, fields)
	}
	t.sound()
}

// entryAddress returns where a function starts, or 0. Compilers list the range that holds the start first.
func (n node) entryAddress() uint64 {
	if spans := n.ranges(); len(spans) > 0 {
		return spans[0].start
	}
	return 0
}

// A Variable is an argument, a local or a global.
type Variable struct {
	Name       string
	IsArgument bool
	Shadowed   bool // an inner block has another of its name

	node node
}

// Type returns the variable's type, or nil.
func (v *Variable) Type() *Type { return v.node.typeOf() }

// Symbol returns the name by which other files can refer to a global, or "".
func (v *Variable) Symbol() string {
	if v.node.inherit(atExternal).n == 0 {
		return ""
	}
	return v.node.symbol()
}

func (n node) symbol() string { return cmp.Or(n.inherit(atLinkageName).text(), n.name()) }

// Unit returns the name of the source file that was compiled to make the variable.
func (v *Variable) Unit() string { return v.node.tree.rootNode().name() }

// Variables returns the variables in scope at an address, for the function itself and then for each call inlined there.
// Arguments come first, and the shadowed last.
func (f *Function) Variables(address uint64) ([][]*Variable, error) {
	r := f.node.tree.reader
	faults := r.faults
	var frames [][]*Variable
	for n := f.node; n.tree != nil && len(frames) < maxInlining; {
		s := scopeWalk{address: address, instances: map[nodeAt]bool{}}
		s.walk(n, true, 0)
		frames, n = append(frames, s.finish(n)), s.inlined
	}
	if r.faults != faults {
		return nil, model.BadDebugInfo
	}
	return frames, nil
}

// A scopeWalk gathers the variables of one function or inlined call.
type scopeWalk struct {
	address   uint64
	variables []*Variable
	inlined   node            // the call that holds the address
	instances map[nodeAt]bool // the abstract entries that have an instance, and whether that is in scope
}

func (s *scopeWalk) walk(block node, inScope bool, depth int) {
	var inner []node
	for n := range block.children() {
		switch n.tag() {
		case tagFormalParameter, tagVariable:
			if s.noteInstance(n, inScope); inScope {
				s.add(n)
			}
		case tagGNUParameterPack, tagLexicalBlock:
			inner = append(inner, n)
		case tagInlinedSubroutine:
			if s.inlined.tree == nil && n.holds(s.address) {
				s.inlined = n
			}
		}
	}
	for _, n := range inner {
		if depth < maxInlining {
			entered := inScope && (!n.shape.hasCode || n.holds(s.address))
			s.noteInstance(n, entered)
			s.walk(n, entered, depth+1)
		}
	}
}

func (s *scopeWalk) noteInstance(n node, inScope bool) {
	if at := n.get(atAbstractOrigin).node().at(); at != (nodeAt{}) {
		s.instances[at] = s.instances[at] || inScope
	}
}

func (s *scopeWalk) add(n node) {
	if name := n.name(); name != "" && n.get(atDeclaration).n == 0 && len(s.variables) < maxVariables {
		s.variables = append(s.variables, &Variable{Name: name, IsArgument: n.tag() == tagFormalParameter, node: n})
	}
}

// addAbstract adds the variables of which the compiler left no instance. It also numbers the arguments, since an
// instance may list them in any order.
func (s *scopeWalk) addAbstract(block node, order map[string]int, depth int) {
	for n := range block.children() {
		inScope, hasInstance := s.instances[n.at()]
		switch n.tag() {
		case tagFormalParameter, tagVariable:
			name := n.name()
			if _, known := order[name]; !known {
				order[name] = len(order)
			}
			if !hasInstance && !slices.ContainsFunc(s.variables, func(v *Variable) bool { return v.Name == name }) {
				s.add(n)
			}
		case tagGNUParameterPack, tagLexicalBlock:
			if depth < maxChain && (inScope || !hasInstance && !s.isElsewhere(n)) {
				s.addAbstract(n, order, depth+1)
			}
		}
	}
}

// isElsewhere reports whether an abstract block's variables have instances out of scope. Clang does not tie a block
// to its origin.
func (s *scopeWalk) isElsewhere(block node) bool {
	for n := range block.children() {
		if inScope, hasInstance := s.instances[n.at()]; hasInstance {
			return !inScope
		}
	}
	return false
}

func (s *scopeWalk) finish(function node) []*Variable {
	latest := map[string]*Variable{}
	for _, v := range s.variables {
		if outer := latest[v.Name]; outer != nil && !v.IsArgument { // the arguments of a pack share one name
			outer.Shadowed = true
		}
		latest[v.Name] = v
	}
	order := map[string]int{}
	s.addAbstract(function.get(atAbstractOrigin).node(), order, 0)
	rank := func(v *Variable) int {
		switch {
		case v.Shadowed:
			return len(order) + 2
		case v.IsArgument:
			return order[v.Name]
		}
		return len(order) + 1
	}
	slices.SortStableFunc(s.variables, func(a, b *Variable) int { return rank(a) - rank(b) })
	return s.variables
}

// prologueEnd returns where the function has stored its arguments: at the row of the line table that says so, or
// else at its second row, as GCC has it.
func (f *Function) prologueEnd() uint64 {
	if f.prologue != 0 {
		return f.prologue
	}
	const opSetPrologueEnd = 10
	u, end := f.node.tree.skeleton, f.Entry
	if spans := f.node.ranges(); len(spans) > 0 {
		end = spans[0].end
	}
	defer func() { u.err = nil }() // without a line table, no prologue is known
	var t lineTable
	c := t.open(u)
	f.prologue = f.Entry
	var address uint64
	for rows, marked := 0, false; c.Len() > 0; {
		ended := false
		switch op := c.U8(); {
		case op >= t.opcodeBase:
			address += uint64(t.advances[op].steps) * t.step
		case op == opCopy:
		case op == opConstAddPC:
			address += uint64(t.advances[255].steps) * t.step
			continue
		default:
			marked = marked || op == opSetPrologueEnd
			if address, _, _, ended = t.runOpcode(&c, op, address, 0, 0); !ended {
				continue
			}
		}
		if !ended && address >= f.Entry && address < end {
			if rows++; rows == 2 || marked {
				f.prologue = address
			}
			if marked {
				break
			}
		}
		if marked = false; ended {
			address = 0
		}
	}
	return f.prologue
}
