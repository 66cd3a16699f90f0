package main

import (
	"encoding/binary"
	"slices"
)

// A label is an open block, which ends where its node starts, or an open loop. Those of the pieces' own are empty.
type label struct {
	node *node
	loop bool
}

type emitter struct {
	*function
	leaves   []*node
	out      []byte
	open     []label
	branched map[*node]bool // the nodes that need a block

	// A loop that has entries finds which one to take in the local of its depth, and clears that.
	turnLocals int
}

// structured returns the function's new body.
func (f *function) structured() []byte {
	whole, leaves := nest(f.pieces)
	e := &emitter{function: f, leaves: leaves, branched: map[*node]bool{}}
	for range 2 { // the first time finds the entries and the blocks
		e.out = []byte{opGlobalGet, 0, opLocalSet, localSP}
		e.begin(opBlock, label{node: whole}) // where unwinding goes
		for range f.exits {
			e.begin(opBlock, label{})
		}
		e.list(whole, func() { e.resume(whole) })
		e.out = append(e.out, opUnreachable)
		for _, call := range slices.Backward(f.exits) {
			e.end()
			e.exit(call)
		}
		e.end()
		e.out = append(e.out, opI32Const, 1, opEnd)
	}
	return f.withLocals(e.turnLocals, e.out)
}

func (e *emitter) exit(call exit) {
	for i, step := range call[:exitCall+1] {
		if i == exitAddress {
			e.out = append(e.out, opLocalGet, localPC, opI64ExtendI32)
		} else {
			e.out = append(e.out, step.code...)
		}
	}
	e.put(opBrIf, uint64(len(e.open)-1))
	e.out = append(e.out, opUnreachable)
}

func (e *emitter) begin(op byte, l label) {
	e.out, e.open = append(e.out, op, typeNone), append(e.open, l)
}

func (e *emitter) end() { e.out, e.open = append(e.out, opEnd), e.open[:len(e.open)-1] }

func (e *emitter) put(op byte, operand uint64) {
	e.out = binary.AppendUvarint(append(e.out, op), operand)
}

// distance returns what a branch calls a label.
func (e *emitter) distance(l label) uint64 {
	if !l.loop {
		e.branched[l.node] = true
	}
	return uint64(len(e.open) - 1 - slices.Index(e.open, l))
}

func (e *emitter) turnLocal(depth int) uint64 {
	e.turnLocals = max(e.turnLocals, depth+1)
	return e.localCount + uint64(depth)
}

// list emits the nodes of a loop or of the body, after the code that chooses among them.
func (e *emitter) list(parent *node, choose func()) {
	for _, n := range slices.Backward(parent.inside) {
		if e.branched[n] {
			e.begin(opBlock, label{node: n})
		}
	}
	choose()
	for i, n := range parent.inside {
		if e.open[len(e.open)-1] == (label{node: n}) {
			e.end()
		}
		if n.inside == nil {
			e.piece(n, parent.inside[i+1:])
			continue
		}
		e.begin(opLoop, label{n, true})
		e.list(n, func() { e.enter(n) })
		e.end()
	}
}

func (e *emitter) enter(loop *node) {
	if len(loop.entries) == 0 {
		return
	}
	local := e.turnLocal(loop.depth)
	e.put(opLocalGet, local)
	e.begin(opIf, label{})
	e.put(opLocalGet, local)
	e.put(opI32Const, 0)
	e.put(opLocalSet, local)
	e.put(opBrTable, uint64(len(loop.entries)))
	e.out = append(e.out, 0)
	for _, entry := range loop.entries {
		e.out = binary.AppendUvarint(e.out, e.distance(label{node: entry}))
	}
	e.end()
}

// resume goes to the piece that the PC stands for. Resuming anywhere else than was foreseen traps.
func (e *emitter) resume(whole *node) {
	start := findRoute(whole, e.leaves[0])
	e.put(opLocalGet, localPC)
	e.begin(opIf, label{})
	routes := map[int]route{}
	var detours []int // the pieces whose routes take turns
	for i, p := range e.pieces {
		if p.resumable {
			if routes[i] = findRoute(whole, e.leaves[i]); len(routes[i].turns) > 0 {
				detours = append(detours, i)
			}
		}
	}
	for range len(detours) + 1 {
		e.begin(opBlock, label{})
	}
	e.put(opLocalGet, localPC)
	e.put(opBrTable, uint64(len(e.pieceAt)-1))
	for _, piece := range e.pieceAt {
		distance := uint64(slices.Index(detours, int(piece)) + 1)
		if r, ok := routes[int(piece)]; ok && distance == 0 {
			distance = e.distance(label{node: r.target})
		}
		e.out = binary.AppendUvarint(e.out, distance)
	}
	e.end()
	e.out = append(e.out, opUnreachable)
	for _, piece := range detours {
		e.end()
		e.follow(routes[piece])
	}
	e.end()
	if start.target != whole.inside[0] {
		e.follow(start)
	}
}

func (e *emitter) follow(r route) {
	for _, t := range r.turns {
		e.out = appendConstant(e.out, t.entry)
		e.put(opLocalSet, e.turnLocal(t.depth))
	}
	e.put(opBr, e.distance(label{r.target, r.back}))
}

func (e *emitter) piece(n *node, after []*node) {
	steps := e.pieces[n.piece].steps
	for i, step := range steps {
		switch step.op {
		case opJump:
			r := findRoute(n, e.leaves[step.operand])
			if runsOn := i == len(steps)-1 && len(after) > 0 && r.target == after[0] && len(r.turns) == 0; !runsOn {
				e.follow(r)
			}
		case opJumpIf:
			if r := findRoute(n, e.leaves[step.operand]); len(r.turns) == 0 {
				e.put(opBrIf, e.distance(label{r.target, r.back}))
			} else {
				e.begin(opIf, label{})
				e.follow(r)
				e.end()
			}
		case opUnwindIf:
			e.put(opBrIf, uint64(len(e.open)-1))
		case opExit:
			e.put(opLocalSet, localPC)
			e.put(opBr, uint64(len(e.open)-2)-step.operand)
		case opBlock, opLoop, opIf:
			e.out, e.open = append(e.out, step.code...), append(e.open, label{})
		case opEnd:
			e.end()
		default:
			e.out = append(e.out, step.code...)
		}
	}
}
