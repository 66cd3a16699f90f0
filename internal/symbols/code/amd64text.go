package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// x86asm's two syntaxes are those of an old binutils and of Intel's XED, and it prints a VEX prefix's bytes as
// segments. So it supplies only the mnemonic and the decoded operands.

// renamed has today's spelling of x86asm's AT&T mnemonics.
var renamed = map[string]string{
	"callq": "call", "retq": "ret", "jmpq": "jmp", "pushq": "push", "popq": "pop", "leaveq": "leave", "pushfq": "pushf",
	"popfq": "popf", "cdqe": "cltq", "movsxd": "movslq", "xbeginq": "xbegin", "enterq": "enter",
}

var intelNames = map[x86asm.Op]string{
	x86asm.MOVSD_XMM: "movsd", x86asm.PUSHFQ: "pushf", x86asm.POPFQ: "popf", x86asm.XLATB: "xlat",
}

var (
	integerPredicates = []string{"eq", "lt", "le", "", "neq", "nlt", "nle", ""}
	floatPredicates   = strings.Fields(`eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true
		eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us`)
	multipliedHalves = map[x86asm.Imm]string{0: "lqlq", 1: "hqlq", 0x10: "lqhq", 0x11: "hqhq"}

	sizeNames = map[int]string{1: "BYTE", 2: "WORD", 4: "DWORD", 8: "QWORD", 10: "TBYTE", 16: "XMMWORD", 32: "YMMWORD", 64: "ZMMWORD"}
)

// An x86Speller spells one instruction.
type x86Speller struct {
	x86
	Instruction
	intel bool
}

func (i Instruction) textAMD64(syntax Syntax) string {
	s := x86Speller{decodeX86(i.Bytes), i, syntax == Intel}
	if string(i.Bytes) == "\x66\x90" {
		s.Op, s.Args, s.prefixes = x86asm.XCHG, x86asm.Args{x86asm.AX, x86asm.AX}, nil
	}
	if s.name == "sha256rnds2" {
		s.Args[2] = x86asm.X0
	}
	mnemonic := cmp.Or(s.name, s.foldImmediate())
	if mnemonic == "" {
		mnemonic = s.mnemonic()
	}
	return strings.TrimSpace(s.prefixWords() + mnemonic + " " + strings.Join(s.operands(), ","))
}

func (s *x86Speller) plainName() string { return strings.ToLower(s.Op.String()) }

// isString reports whether this is one of ins, outs, movs, cmps, stos, lods and scas.
func (s *x86Speller) isString() bool {
	op := s.body[0]
	return op&0xfc == 0x6c || op&0xfc == 0xa4 || op >= 0xaa && op <= 0xaf
}

func (s *x86Speller) mnemonic() string {
	name := s.plainName()
	switch op := s.body[0]; {
	case s.Op == x86asm.MOV && (op&0xfc == 0xa0 || op&0xf8 == 0xb8 && s.DataSize == 64):
		return "movabs"
	case op == 0xcc:
		s.Args[0] = nil
		return "int3"
	case s.isVEX() && name[0] != 'v', s.Op == x86asm.CLFLUSH, strings.HasPrefix(name, "prefetch"):
		return name
	case s.intel && s.isString():
		return name[:len(name)-1]
	case s.intel:
		return cmp.Or(intelNames[s.Op], name)
	}
	bare := s.Inst
	if !s.isVEX() {
		bare.Prefix = x86asm.Prefixes{}
	}
	name, _, _ = strings.Cut(x86asm.GNUSyntax(bare, 0, nil), " ")
	return cmp.Or(renamed[name], name)
}

// foldImmediate drops an immediate that objdump makes part of the mnemonic, and returns that mnemonic.
func (s *x86Speller) foldImmediate() string {
	last := slices.IndexFunc(s.Args[:], func(arg x86asm.Arg) bool { _, ok := arg.(x86asm.Imm); return ok })
	if last < 2 {
		return ""
	}
	value := s.Args[last].(x86asm.Imm) & 0xff
	name, word := strings.TrimSuffix(s.plainName(), "_xmm"), ""
	before, after, isCompare := strings.Cut(name, "cmp")
	switch {
	case strings.HasSuffix(name, "pclmulqdq"):
		before, word, after = strings.TrimSuffix(name, "qdq"), multipliedHalves[value], "dq"
	case !isCompare || len(after) > 2:
	case before == "vp" && value < 8:
		before, word = "vpcmp", integerPredicates[value]
	case before == "v" && value < 32, before == "" && value < 8:
		before, word = before+"cmp", floatPredicates[value]
	}
	if word == "" {
		return ""
	}
	s.Args[last] = nil
	return before + word + after
}

// prefixWords returns the prefixes that neither the mnemonic nor an operand shows, each followed by a space.
func (s *x86Speller) prefixWords() (words string) {
	flows := s.Kind != Plain && s.Kind != Trap
	for n, prefix := range s.prefixes {
		implicit := s.name == "" && !s.isVEX() && n < len(s.Prefix) && s.Prefix[n]&x86asm.PrefixImplicit != 0
		switch {
		case prefix == LockPrefix:
			words += "lock "
		case prefix == 0x3e && flows && !s.Direct:
			words += "notrack "
		case prefix&0xe7 == 0x26:
			words += []string{"es ", "cs ", "ss ", "ds "}[prefix>>3&3]
		case prefix == 0x66 && slices.Contains(s.prefixes[n+1:], 0x66), prefix == 0x66 && s.DataSize == 64 && !implicit:
			words += "data16 "
		case prefix == 0x67 && s.memory() == nil:
			words += "addr32 "
		case implicit:
		case prefix == 0xf2 && flows:
			words += "bnd "
		case prefix == 0xf2:
			words += "repnz "
		case prefix == 0xf3 && s.isString() && s.body[0]&0xf6 != 0xa6:
			words += "rep "
		case prefix == 0xf3:
			words += "repz "
		}
	}
	return words
}

func (s *x86Speller) memory() x86asm.Arg {
	for _, arg := range s.Args {
		if _, ok := arg.(x86asm.Mem); ok {
			return arg
		}
	}
	return nil
}

func (s *x86Speller) operands() (operands []string) {
	rounding := ""
	if s.SAE {
		rounding = "{sae}"
		if text := x86asm.GNUSyntax(s.Inst, 0, nil); strings.Contains(text, "-sae}") && s.Op != x86asm.VCVTPS2PD {
			rounding = "{r" + "nduz"[s.Rounding:][:1] + "-sae}"
		}
	}
	for n, arg := range s.Args {
		text := ""
		switch arg := arg.(type) {
		case nil:
			continue
		case x86asm.Reg:
			text = s.register(arg, n)
			if n == 1 && s.body[0] == 0x62 && s.body[3]&7 != 0 && arg == x86asm.K0+x86asm.Reg(s.body[3]&7) {
				if operands[0] += "{" + text + "}"; s.Zeroing {
					operands[0] += "{z}"
				}
				continue
			}
		case x86asm.Mem:
			text = s.address(arg)
		case x86asm.Rel:
			text = fmt.Sprintf("%x", s.Target)
		case x86asm.Imm:
			text = s.immediate(arg)
		}
		if text != "" {
			operands = append(operands, text)
		}
	}
	if rounding != "" {
		last := len(operands) - 1
		if text := operands[last]; text[0] == '$' || text[0] == '0' {
			last--
		}
		if s.intel {
			operands[last] += rounding
		} else {
			operands = slices.Insert(operands, last+1, rounding)
		}
	}
	if !s.intel && s.Op != x86asm.ENTER {
		slices.Reverse(operands)
	}
	if !s.intel && !s.Direct && (s.Kind == Call || s.Kind == Jump) {
		operands[0] = "*" + operands[0]
	}
	return operands
}

// register spells a register that is the nth operand.
func (s *x86Speller) register(r x86asm.Reg, n int) string {
	name := strings.ToLower(r.String())
	switch {
	case r >= x86asm.X0 && r <= x86asm.Z31:
		name = name[:1] + "mm" + name[1:]
	case r >= x86asm.M0 && r <= x86asm.M7:
		name = "m" + name
	case r >= x86asm.R8L && r <= x86asm.R15L:
		name = name[:len(name)-1] + "d"
	case r >= x86asm.SPB && r <= x86asm.DIB:
		name = name[:2] + "l"
	case r == x86asm.F0 && s.Args[1] != nil && (s.Args[1-n] != x86asm.F0 || (n == 0) != (s.body[0]&5 == 4)):
		name = "st" // the operand that the opcode implies
	case r >= x86asm.F0 && r <= x86asm.F7:
		name = "st(" + name[1:] + ")"
	}
	switch {
	case s.intel:
		return name
	case r == x86asm.DX && s.body[0]&0x7c == 0x6c: // a port
		return "(%dx)"
	}
	return "%" + name
}

// immediate spells a constant without a sign, at the size at which the instruction uses it.
func (s *x86Speller) immediate(value x86asm.Imm) string {
	op, bits := s.body[0], 8*s.MemBytes
	if op&0xfe == 0xd0 { // a shift by one
		return map[bool]string{true: "1"}[s.intel]
	}
	switch r, _ := s.Args[0].(x86asm.Reg); {
	case op == 0x0f || s.isVEX() || op&0xfe == 0xc0 || r >= x86asm.AL && r <= x86asm.R15B:
		bits = 8
	case r >= x86asm.AX && r <= x86asm.R15W:
		bits = 16
	case r >= x86asm.EAX && r <= x86asm.R15L:
		bits = 32
	case r != 0 || bits == 0:
		bits = 64
	}
	text := fmt.Sprintf("%#x", uint64(value)<<(64-bits)>>(64-bits))
	if s.intel {
		return text
	}
	return "$" + text
}

// address spells a memory operand.
func (s *x86Speller) address(m x86asm.Mem) string {
	var segment, base, index string
	if at := slices.IndexFunc(s.prefixes, func(prefix byte) bool { return prefix&0xfe == 0x64 }); at >= 0 && m.Segment != x86asm.ES {
		m.Segment = x86asm.FS + x86asm.Reg(s.prefixes[at]&1)
	}
	if m.Segment != 0 {
		segment = s.register(m.Segment, 0) + ":"
	}
	if m.Base != 0 {
		base = s.register(m.Base, 0)
	}
	if m.Index != 0 {
		index = s.register(m.Index, 0)
	}
	displaced := !s.isString() && s.Op != x86asm.XLATB && (s.modRM() >= 0x40 || m.Base == 0 || m.Base == x86asm.RIP)
	if s.intel {
		return s.intelAddress(m, segment, base, index, displaced)
	}
	text := segment
	switch {
	case base == "" && index == "":
		text += fmt.Sprintf("%#x", uint64(m.Disp))
	case displaced:
		text += fmt.Sprintf("%#x", m.Disp)
	}
	if index != "" {
		text += fmt.Sprintf("(%s,%s,%d)", base, index, m.Scale)
	} else if base != "" {
		text += "(" + base + ")"
	}
	if s.Broadcast {
		text += fmt.Sprintf("{1to%d}", 16<<(s.body[3]>>5&3)/max(s.MemBytes, 1))
	}
	return text
}

func (s *x86Speller) intelAddress(m x86asm.Mem, segment, base, index string, displaced bool) string {
	size := sizeNames[s.operandSize()]
	switch {
	case size != "" && s.Broadcast:
		size += " BCST "
	case size != "":
		size += " PTR "
	}
	if base == "" && index == "" {
		return fmt.Sprintf("%s%s%#x", size, cmp.Or(segment, "ds:"), uint64(m.Disp))
	}
	if index != "" {
		base = strings.TrimPrefix(fmt.Sprintf("%s+%s*%d", base, index, m.Scale), "+")
	}
	if m.Base == x86asm.RIP {
		base += fmt.Sprintf("+%#x", uint64(m.Disp))
	} else if displaced {
		base += fmt.Sprintf("%+#x", m.Disp)
	}
	return size + segment + "[" + base + "]"
}

// operandSize returns the size of the memory operand, where x86asm leaves some out.
func (s *x86Speller) operandSize() int {
	switch name := s.plainName(); {
	case s.isString() && s.body[0]&1 == 0:
		return 1
	case s.isString():
		return s.DataSize / 8
	case s.Op == x86asm.CLFLUSH, strings.HasPrefix(name, "prefetch"):
		return 1
	case strings.Contains(name, "gather"), strings.Contains(name, "scatter"): // the size of one element
		if strings.HasSuffix(name, "q") || strings.HasSuffix(name, "pd") {
			return 8
		}
		return 4
	case s.MemBytes == 0 && (s.Op == x86asm.FLD || s.Op == x86asm.FSTP):
		return 10
	}
	return s.MemBytes
}
