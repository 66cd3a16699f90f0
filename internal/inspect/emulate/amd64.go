package emulate

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// Registers by their numbers in instructions.
const rsp, rbp, rdi = 4, 5, 7

var (
	jumps = map[x86asm.Op]condition{
		x86asm.JE: equal, x86asm.JNE: notEqual, x86asm.JB: below, x86asm.JAE: notBelow, x86asm.JA: above, x86asm.JBE: notAbove,
	}
	moves = map[x86asm.Op]condition{x86asm.CMOVE: equal, x86asm.CMOVNE: notEqual}
	sets  = map[x86asm.Op]condition{x86asm.SETE: equal, x86asm.SETNE: notEqual}
)

func (m *machine) push(value uint64) {
	m.registers[rsp] -= 8
	m.store(m.registers[rsp], 8, value)
}

func (m *machine) pop() uint64 {
	m.registers[rsp] += 8
	return m.load(m.registers[rsp]-8, 8)
}

func (m *machine) stepAMD64() {
	const endbr64 = "\xf3\x0f\x1e\xfa" // which the decoder lacks
	text := make([]byte, 15)
	if text = text[:m.read(text, m.pc)]; bytes.HasPrefix(text, []byte(endbr64)) {
		m.pc += uint64(len(endbr64))
		return
	}
	decoded, err := x86asm.Decode(text, 64)
	m.pc, m.failed = m.pc+uint64(decoded.Len), err != nil
	i := instruction{m, &decoded}
	if c, ok := jumps[i.Op]; ok {
		if m.holds(c) {
			m.pc = i.get(0)
		}
	} else if c, ok := moves[i.Op]; ok {
		i.set(i.get(bit(m.holds(c))))
	} else if c, ok := sets[i.Op]; ok {
		i.set(uint64(bit(m.holds(c))))
	} else {
		i.run()
	}
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// An instruction is an x86 one, with the machine that runs it.
type instruction struct {
	m *machine
	*x86asm.Inst
}

func (i instruction) run() {
	switch m := i.m; i.Op {
	case x86asm.NOP:
	case x86asm.MOV, x86asm.MOVZX:
		i.set(i.get(1))
	case x86asm.LEA:
		memory, _ := i.Args[1].(x86asm.Mem) // it has no other kind of source
		i.set(i.address(memory))
	case x86asm.PUSH:
		m.push(i.get(0))
	case x86asm.POP:
		i.set(m.pop())
	case x86asm.LEAVE:
		m.registers[rsp] = m.registers[rbp]
		m.registers[rbp] = m.pop()
	case x86asm.JMP:
		m.pc = i.get(0)
	case x86asm.CALL:
		target := i.get(0)
		m.push(m.pc)
		m.pc = target
	case x86asm.RET:
		m.pc = m.pop()
	case x86asm.CMP:
		m.compare(i.get(0), i.get(1), i.size(0))
	case x86asm.SUB:
		m.compare(i.get(0), i.get(1), i.size(0))
		i.set(m.left - m.right)
	case x86asm.ADD:
		i.set(i.get(0) + i.get(1))
		m.compared = false
	case x86asm.TEST:
		m.compare(i.get(0)&i.get(1), 0, i.size(0))
	case x86asm.AND:
		m.compare(i.get(0)&i.get(1), 0, i.size(0))
		i.set(m.left)
	case x86asm.XOR:
		m.compare(i.get(0)^i.get(1), 0, i.size(0))
		i.set(m.left)
	default:
		m.failed = true
	}
}

// register returns the number and the size of a general register.
func (i instruction) register(r x86asm.Reg) (number x86asm.Reg, size int) {
	switch {
	case r >= x86asm.RAX && r <= x86asm.R15:
		return r - x86asm.RAX, 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return r - x86asm.EAX, 4
	case r >= x86asm.AL && r <= x86asm.BL:
		return r - x86asm.AL, 1
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return r - x86asm.SPB + rsp, 1
	}
	i.m.failed = true
	return 0, 8
}

func (i instruction) size(operand int) int {
	if r, ok := i.Args[operand].(x86asm.Reg); ok {
		_, size := i.register(r)
		return size
	}
	if i.MemBytes < 1 || i.MemBytes > 8 {
		i.m.failed = true
		return 8
	}
	return i.MemBytes
}

func (i instruction) address(memory x86asm.Mem) uint64 {
	value := func(r x86asm.Reg) uint64 {
		switch r {
		case 0:
			return 0
		case x86asm.RIP:
			return i.m.pc
		case x86asm.FS: // where the stack protector has its secret
			return i.m.threadPointer
		}
		number, size := i.register(r)
		i.m.failed = i.m.failed || size != 8
		return i.m.registers[number]
	}
	// The decoder leaves some displacements of 32 bits without their sign.
	return value(memory.Segment) + value(memory.Base) + value(memory.Index)*uint64(memory.Scale) + uint64(int32(memory.Disp))
}

func (i instruction) get(operand int) uint64 {
	switch arg := i.Args[operand].(type) {
	case x86asm.Reg:
		number, size := i.register(arg)
		return low(i.m.registers[number], size)
	case x86asm.Mem:
		return i.m.load(i.address(arg), i.size(operand))
	case x86asm.Imm:
		return uint64(arg)
	case x86asm.Rel:
		return i.m.pc + uint64(arg)
	}
	i.m.failed = true
	return 0
}

// set writes the first operand.
func (i instruction) set(value uint64) {
	switch arg := i.Args[0].(type) {
	case x86asm.Reg:
		number, size := i.register(arg)
		if value = low(value, size); size == 1 {
			value |= i.m.registers[number] &^ 0xff
		}
		i.m.registers[number] = value
	case x86asm.Mem:
		i.m.store(i.address(arg), i.size(0), value)
	default:
		i.m.failed = true
	}
}
