package emulate

// Register 31 is the stack pointer in addresses and in sums with a constant, and zero elsewhere.
const linkRegister, arm64SP = 30, 31

// arm64Conditions has those that are known, by their codes: eq, ne, hs, lo, hi and ls.
var arm64Conditions = map[uint64]condition{0: equal, 1: notEqual, 2: notBelow, 3: below, 8: above, 9: notAbove}

// A word is an arm64 instruction. Its fields are read directly, since the decoder keeps most operands to itself.
type word uint64

func (w word) bits(first, count int) uint64 { return uint64(w) >> first & (1<<count - 1) }

func (w word) signed(first, count int) uint64 {
	return uint64(int64(w.bits(first, count)) << (64 - count) >> (64 - count))
}

func (w word) is(mask, pattern word) bool { return w&mask == pattern }

// size is that of the operands of an instruction that has no address.
func (w word) size() int { return 4 << w.bits(31, 1) }

func (m *machine) get(register uint64, size int) uint64 {
	if register == arm64SP {
		return 0
	}
	return low(m.registers[register], size)
}

func (m *machine) set(register uint64, size int, value uint64) {
	if register != arm64SP {
		m.registers[register] = low(value, size)
	}
}

func (m *machine) meets(code uint64) bool {
	c, known := arm64Conditions[code]
	m.failed = m.failed || !known
	return m.holds(c)
}

func (m *machine) stepARM64() {
	w, here := word(m.load(m.pc, 4)), m.pc
	m.pc += 4
	if !m.branch(w, here) && !m.calculate(w, here) && !m.transfer(w) {
		m.failed = true
	}
}

func (m *machine) branch(w word, here uint64) (known bool) {
	var taken bool
	var distance uint64
	switch inverted := w.bits(24, 1) == 1; {
	case w.is(0xfffff01f, 0xd503201f): // nop, bti and the signing of return addresses
	case w.is(0xff9ffc1f, 0xd61f0000): // br, blr, ret
		if m.pc = m.get(w.bits(5, 5), 8); w.bits(21, 1) == 1 {
			m.registers[linkRegister] = here + 4
		}
	case w.is(0x7c000000, 0x14000000): // b, bl
		if taken, distance = true, w.signed(0, 26); w.bits(31, 1) == 1 {
			m.registers[linkRegister] = here + 4
		}
	case w.is(0xff000010, 0x54000000): // b.cond
		taken, distance = m.meets(w.bits(0, 4)), w.signed(5, 19)
	case w.is(0x7e000000, 0x34000000): // cbz, cbnz
		taken, distance = m.get(w.bits(0, 5), w.size()) == 0 != inverted, w.signed(5, 19)
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		taken, distance = m.get(w.bits(0, 5), 8)>>(w.bits(31, 1)<<5|w.bits(19, 5))&1 == 0 != inverted, w.signed(5, 14)
	default:
		return false
	}
	if taken {
		m.pc = here + 4*distance
	}
	return true
}

func (m *machine) calculate(w word, here uint64) (known bool) {
	to, first, second, size := w.bits(0, 5), w.bits(5, 5), w.bits(16, 5), w.size()
	constant := w.bits(10, 12) << (12 * w.bits(22, 1))
	switch {
	case w.is(0x9f000000, 0x90000000): // adrp
		m.set(to, 8, here&^0xfff+(w.signed(5, 19)<<2|w.bits(29, 2))<<12)
	case w.is(0x9f000000, 0x10000000): // adr
		m.set(to, 8, here+(w.signed(5, 19)<<2|w.bits(29, 2)))
	case w.is(0x7f800000, 0x11000000): // add a constant
		m.registers[to] = low(m.registers[first]+constant, size)
	case w.is(0x7f800000, 0x51000000): // sub
		m.registers[to] = low(m.registers[first]-constant, size)
	case w.is(0x7f800000, 0x71000000): // subs and cmp with a constant
		m.compare(m.registers[first], constant, size)
		m.set(to, size, m.left-m.right)
	case w.is(0x7fe0fc00, 0x6b000000): // subs and cmp with a register
		m.compare(m.get(first, size), m.get(second, size), size)
		m.set(to, size, m.left-m.right)
	case w.is(0x7fe0fc00, 0x0b000000): // add a register
		m.set(to, size, m.get(first, size)+m.get(second, size))
	case w.is(0x7fe0fc00, 0x2a000000): // orr and mov
		m.set(to, size, m.get(first, size)|m.get(second, size))
	case w.is(0x7fe00000, 0x52800000): // mov a small constant
		m.set(to, size, w.bits(5, 16))
	case w.is(0xffff8000, 0x12000000), w.is(0xffff0000, 0x92400000): // and with a mask of low bits
		m.registers[to] = m.get(first, size) & (2<<w.bits(10, 6) - 1)
	case w.is(0xffff8000, 0x72000000), w.is(0xffff0000, 0xf2400000): // ands and tst
		m.compare(m.get(first, size)&(2<<w.bits(10, 6)-1), 0, size)
		m.set(to, size, m.left)
	case w.is(0x7fe00800, 0x1a800000) && m.meets(w.bits(12, 4)): // csel, csinc and cset
		m.set(to, size, m.get(first, size))
	case w.is(0x7fe00800, 0x1a800000):
		m.set(to, size, m.get(second, size)+w.bits(10, 1))
	default:
		return false
	}
	return true
}

// transfer runs the loads and stores of general registers that have a constant offset.
func (m *machine) transfer(w word) (known bool) {
	const afterwards, beforehand = 1, 3 // when the offset is added to the base register, if at all
	registers, base, size := []uint64{w.bits(0, 5)}, w.bits(5, 5), 1<<w.bits(30, 2)
	var offset, update uint64
	switch {
	case w.is(0x3f800000, 0x39000000): // ldr, str
		offset = w.bits(10, 12) * uint64(size)
	case w.is(0x3fa00000, 0x38000000): // ldur, stur, and ldr and str that update
		offset, update = w.signed(12, 9), w.bits(10, 2)
	case w.is(0xfe000000, 0xa8000000): // ldp, stp
		registers, size, offset, update = append(registers, w.bits(10, 5)), 8, 8*w.signed(15, 7), w.bits(23, 2)
	default:
		return false
	}
	address := m.registers[base]
	if update == afterwards || update == beforehand {
		m.registers[base] += offset
	}
	if update != afterwards {
		address += offset
	}
	for _, register := range registers {
		if w.bits(22, 1) == 1 {
			m.set(register, 8, m.load(address, size))
		} else {
			m.store(address, size, m.get(register, size))
		}
		address += uint64(size)
	}
	return true
}
