package main

import (
	"regexp"
	"slices"
)

// Steps that are not WebAssembly's. The operand of a jump is a piece.
const (
	opJump = 0xf0 + iota
	opJumpIf
	opUnwindIf // leaves the function so that another goroutine can run
	opExit     // goes to the exit that its operand indexes, with the return address in the PC's local
)

// A function is the flow of control that Go flattened into this shape:
//
//	block (unwind)  loop (jump)  block… br_table(PC)  end PIECE  end PIECE …  end (jump)  unreachable  end (unwind)  i32.const 1
type function struct {
	body
	pieces  []piece
	pieceAt []uint64 // by PC
	exits   []exit
}

// An exit is a call that never returns, which all the checks of one kind share.
type exit []instruction

var exitOps = []byte{
	opLocalGet, opI32Const, opI32Sub, opLocalTee, opGlobalSet, // room for the return address
	opLocalGet, opI64Const, opI64Store, opI32Const, opCall, opGlobalGet, opLocalSet, opUnwindIf,
}

const exitAddress, exitCall = 6, 9 // in exitOps

// A piece runs from its start to a jump, a return or a call. Every way on from it is an explicit step.
type piece struct {
	steps     []instruction
	resumable bool // a goroutine may resume at its start
}

// neverReturns matches the calls that end in a panic or by unwinding. Go lets the code run on after them,
// which would make the browser's compiler save every register for nothing.
var neverReturns = regexp.MustCompile(`^runtime\.(morestack(_noctxt)?|sigpanic|gopanic|goPanic\w+|panic(divide|shift|dottype[EI]|nildottype|rangestate|unsafe\w+|makeslice\w+))$`)

func readFunction(b body, names map[uint64]string) (*function, bool) {
	f := &function{body: b}
	code, outer, ok := f.readSwitch(b.code[2:])
	for i := 0; ok && i < len(f.pieces); i++ {
		code, ok = f.readPiece(i, code, outer, names)
	}
	return f, ok
}

// readSwitch strips the frame around the pieces, and returns what a branch to each label outside them means, innermost first.
func (f *function) readSwitch(code []instruction) (pieces []instruction, outer []byte, ok bool) {
	opened := slices.IndexFunc(code, func(in instruction) bool { return in.op != opBlock && in.op != opLoop })
	if opened < 2 || opened+3 > len(code) || !code[opened].is(opLocalGet, localPC) || code[opened+1].op != opBrTable || code[opened+2].op != opEnd {
		return nil, nil, false
	}
	f.pieceAt = code[opened+1].table
	f.pieces = make([]piece, f.pieceAt[len(f.pieceAt)-1]+1)
	var ending []byte
	switch frame := code[:max(opened-len(f.pieces), 0)]; {
	case len(frame) == 2 && frame[0].op == opBlock && frame[1].op == opLoop:
		outer, ending = []byte{opJump, opUnwindIf}, []byte{opEnd, opUnreachable, opEnd, opI32Const, opEnd}
	case len(frame) == 1 && frame[0].op == opLoop:
		outer, ending = []byte{opJump}, []byte{opEnd, opUnreachable, opEnd}
	case len(frame) == 1:
		outer, ending = []byte{opUnwindIf}, []byte{opUnreachable, opEnd, opI32Const, opEnd}
	default:
		return nil, nil, false
	}
	last := len(code) - len(ending)
	if last < opened+3 || !endsWith(code, ending...) {
		return nil, nil, false
	}
	f.pieces[0].resumable = true
	return append(code[opened+3:last], instruction{op: opEnd}), outer, true
}

func (f *function) readPiece(number int, code []instruction, outer []byte, names map[uint64]string) (rest []instruction, ok bool) {
	p, later := &f.pieces[number], uint64(len(f.pieces)-1-number)
	var depth uint64
	var callee string
	left := false // the code has left the piece, and what follows is dead
	for i, in := range code {
		switch in.op {
		case opBlock, opLoop, opIf:
			depth++
		case opEnd:
			if depth == 0 {
				if !left {
					f.runOn(number)
				}
				return code[i+1:], true
			}
			depth--
		case opCall:
			callee = names[in.operand]
			p.resumable = p.resumable || callee == "runtime.deferreturn" // where a recovered panic goes on
		case opCallIndirect:
			callee = ""
		case opBrTable:
			if slices.Max(in.table) >= depth {
				return nil, false
			}
		case opBr, opBrIf:
			if in.operand < depth {
				break
			}
			label := in.operand - depth - later
			switch {
			case label >= uint64(len(outer)):
				return nil, false
			case outer[label] == opUnwindIf && in.op == opBrIf:
				in = instruction{op: opUnwindIf}
			case outer[label] == opJump && in.op == opBr && i >= 2 && code[i-2].op == opI32Const && code[i-1].is(opLocalSet, localPC):
				if in = (instruction{op: opJump, operand: f.pieceAt[min(code[i-2].operand, uint64(len(f.pieceAt)-1))]}); !left {
					p.steps = p.steps[:len(p.steps)-2]
				}
			default:
				return nil, false
			}
		}
		if !left {
			if p.add(in); in.op == opUnwindIf && neverReturns.MatchString(callee) && endsWith(p.steps, exitOps...) {
				f.shareExit(p)
			}
			left = depth == 0 && slices.Contains([]byte{opJump, opExit, opReturn, opUnreachable}, p.steps[len(p.steps)-1].op)
		}
	}
	return nil, false
}

// shareExit replaces the call that a piece ends in.
func (f *function) shareExit(p *piece) {
	start := len(p.steps) - len(exitOps)
	call := exit(p.steps[start:])
	index := slices.IndexFunc(f.exits, func(e exit) bool { return e[exitCall].operand == call[exitCall].operand })
	if index < 0 {
		index, f.exits = len(f.exits), append(f.exits, slices.Clone(call))
	}
	p.steps = append(p.steps[:start], constant(call[exitAddress].operand), instruction{op: opExit, operand: uint64(index)})
}

// add appends a step, and makes one conditional jump of an if that holds nothing but a jump.
func (p *piece) add(in instruction) {
	if n := len(p.steps); in.op == opEnd && n >= 2 && p.steps[n-2].is(opIf, typeNone) && p.steps[n-1].op == opJump {
		p.steps = append(p.steps[:n-2], instruction{op: opJumpIf, operand: p.steps[n-1].operand})
		return
	}
	p.steps = append(p.steps, in)
}

// runOn ends a piece that reaches the start of the next.
func (f *function) runOn(number int) {
	p := &f.pieces[number]
	endsInCall := len(p.steps) > 0 && p.steps[len(p.steps)-1].op == opUnwindIf
	if number == len(f.pieces)-1 {
		p.steps = append(p.steps, plain(opUnreachable))
		return
	}
	p.steps = append(p.steps, instruction{op: opJump, operand: uint64(number + 1)})
	f.pieces[number+1].resumable = f.pieces[number+1].resumable || endsInCall
}

// successors lists the pieces that a piece may jump to. The one that it prefers to be followed by comes last.
func (p *piece) successors() (next []int) {
	for _, step := range p.steps {
		if step.op == opJump || step.op == opJumpIf {
			next = append(next, int(step.operand))
		}
	}
	return next
}
