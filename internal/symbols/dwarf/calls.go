package dwarf

import (
	"github.com/symdrop/symdrop/internal/model"
)

// A CallSite is one call or tail call, with what the compiler knew of its arguments.
type CallSite struct {
	// Address is that of the instruction after it or, if Exact is set, of the jump itself.
	Address uint64
	Exact   bool
	IsTail  bool

	node node
}

// CallAt returns the call or the tail call that has an Address, or nil.
func (f *Function) CallAt(address uint64, isTail bool) *CallSite {
	for _, call := range f.callSites() {
		if call.Address == address && call.IsTail == isTail && (isTail || !call.Exact) {
			return call
		}
	}
	return nil
}

// TailCalls returns the function's tail calls, and whether the compiler vouches that those are all.
func (f *Function) TailCalls() (calls []*CallSite, all bool) {
	for _, call := range f.callSites() {
		if call.IsTail {
			calls = append(calls, call)
		}
	}
	return calls, f.calls != nil && f.node.get(atAllCalls).n|f.node.get(atAllTailCalls).n != 0
}

func (f *Function) callSites() []*CallSite {
	if f.calls == nil {
		r := f.node.tree.reader
		faults := r.faults
		if calls := appendCalls([]*CallSite{}, f.node, 0); r.faults == faults {
			f.calls = calls
		}
	}
	return f.calls
}

func appendCalls(calls []*CallSite, block node, depth int) []*CallSite {
	for n := range block.children() {
		switch n.tag() {
		case tagCallSite, tagGNUCallSite:
			call := &CallSite{IsTail: n.get(atTailCall).n != 0, node: n}
			at := n.get(atCallReturnPC)
			if !at.present() {
				at = n.get(atLowPC)
			}
			if !at.present() {
				at, call.Exact = n.get(atCallPC), true
			}
			call.Address = n.tree.address(at.value)
			n.tree.sound()
			calls = append(calls, call)
		case tagLexicalBlock, tagInlinedSubroutine:
			if depth < maxInlining {
				calls = appendCalls(calls, n, depth+1)
			}
		}
	}
	return calls
}

// Callee returns what a direct call leads to: a function's linked address, or else the symbol of one that is defined
// elsewhere. Both are zero if the call is indirect or its target is not known.
func (c *CallSite) Callee() (address uint64, symbol string) {
	if c.node.get(atCallTarget).present() {
		return 0, ""
	}
	callee := c.node.get(atCallOrigin).node()
	if callee.tree == nil {
		callee = c.node.get(atAbstractOrigin).node()
	}
	// An abstract function is no target: it does not say which of its clones was called.
	if address = callee.entryAddress(); address == 0 && callee.inherit(atDeclaration).n != 0 && !callee.inherit(atSpecification).present() {
		return 0, callee.symbol()
	}
	return address, ""
}

// Target returns where an indirect call led, given the caller's frame.
func (c *CallSite) Target(caller *Env) (uint64, error) {
	result, err := caller.compute(c.node.get(atCallTarget))
	return result.bits, err
}

// A Parameter is what an expression wants to know about the start of its function.
type Parameter struct {
	register uint64
	indirect bool   // it wants what the register pointed to
	declared nodeAt // in place of a register, for a parameter that the compiler removed
}

// Argument returns the value that the call passed, given the caller's frame.
func (c *CallSite) Argument(caller *Env, p Parameter) (uint64, error) {
	for n := range c.node.children() {
		if n.tag() != tagCallSiteParameter && n.tag() != tagGNUCallSiteParameter || !p.is(n) {
			continue
		}
		code := atCallValue
		if p.indirect {
			code = atCallDataValue
		}
		result, err := caller.compute(n.get(code))
		return result.bits, err
	}
	return 0, model.OptimizedOut
}

func (p Parameter) is(n node) bool {
	if p.declared != (nodeAt{}) {
		return n.get(atCallParameter).node().at() == p.declared || n.get(atAbstractOrigin).node().at() == p.declared
	}
	c := n.tree.cursor(n.get(atLocation).block)
	register, ok := registerOperand(c.U8(), &c)
	return ok && register == p.register && c.Len() == 0
}
