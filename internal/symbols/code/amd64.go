package code

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// LockPrefix is the x86 prefix that makes an instruction atomic.
const LockPrefix = 0xf0

// A missedAMD64 is an instruction that x86asm does not know, or takes for another.
type missedAMD64 struct {
	prefix byte   // the mandatory prefix, or 0
	opcode string // what follows it and any REX prefix
	digit  int    // the part of the opcode that is in the ModR/M byte's reg field, or noDigit
	name   string
	like   string // an opcode that x86asm knows and that has the same operands; empty if there are none
}

const (
	noDigit = -1

	likeIMUL    = "\x0f\xaf"
	likeMOVAPS  = "\x0f\x28"
	likeSHUFPS  = "\x0f\xc6"
	likeCLFLUSH = "\x0f\xae" // /7
	likeNOT     = "\xf7"     // /2
)

var missesAMD64 = []missedAMD64{
	{0xf3, "\x0f\x1e\xfa", noDigit, "endbr64", ""},
	{0xf3, "\x0f\x1e\xfb", noDigit, "endbr32", ""},
	{0, "\xc5\xf8\x77", noDigit, "vzeroupper", ""},
	{0, "\xc5\xfc\x77", noDigit, "vzeroall", ""},
	{0, "\x0f\x01\xc1", noDigit, "vmcall", ""},
	{0, "\x0f\x01\xc2", noDigit, "vmlaunch", ""},
	{0, "\x0f\x01\xc3", noDigit, "vmresume", ""},
	{0, "\x0f\x01\xca", noDigit, "clac", ""},
	{0, "\x0f\x01\xcb", noDigit, "stac", ""},
	{0, "\x0f\x01\xd9", noDigit, "vmmcall", ""},
	{0, "\x0f\x01\xe8", noDigit, "serialize", ""},
	{0, "\x0f\x01\xee", noDigit, "rdpkru", ""},
	{0, "\x0f\x01\xef", noDigit, "wrpkru", ""},
	{0x66, "\x0f\x38\xf6", noDigit, "adcx", likeIMUL},
	{0xf3, "\x0f\x38\xf6", noDigit, "adox", likeIMUL},
	{0, "\x0f\x38\xc8", noDigit, "sha1nexte", likeMOVAPS},
	{0, "\x0f\x38\xc9", noDigit, "sha1msg1", likeMOVAPS},
	{0, "\x0f\x38\xca", noDigit, "sha1msg2", likeMOVAPS},
	{0, "\x0f\x38\xcb", noDigit, "sha256rnds2", likeMOVAPS},
	{0, "\x0f\x38\xcc", noDigit, "sha256msg1", likeMOVAPS},
	{0, "\x0f\x38\xcd", noDigit, "sha256msg2", likeMOVAPS},
	{0, "\x0f\x3a\xcc", noDigit, "sha1rnds4", likeSHUFPS},
	{0x66, "\x0f\xae", 6, "clwb", likeCLFLUSH},
	{0x66, "\x0f\xae", 7, "clflushopt", likeCLFLUSH},
	{0xf3, "\x0f\x1e", 1, "rdssp", likeNOT},
	{0xf3, "\x0f\xae", 5, "incssp", likeNOT},
	{0, "\x0f\xc7", 6, "rdrand", likeNOT},
	{0, "\x0f\xc7", 7, "rdseed", likeNOT},
}

// x86 is a decoded x86-64 instruction. Its Op is 0 if it is not known, and its Len too if the bytes do not decode.
type x86 struct {
	x86asm.Inst
	name     string // overrides the Op
	prefixes []byte // all but REX and VEX
	body     []byte // from the opcode or the VEX prefix on
}

func isLegacyPrefix(b byte) bool {
	return b&0xe7 == 0x26 || b&0xfc == 0x64 || b&0xfc == 0xf0 && b != 0xf1
}

func decodeX86(code []byte) x86 {
	code = code[:min(len(code), MaxSize)]
	var padded [3 * MaxSize]byte // keeps the decoders within bounds when an instruction is cut short
	copy(padded[:], code)
	legacy := 0
	for isLegacyPrefix(padded[legacy]) {
		legacy++
	}
	start := legacy
	if x86asm.Prefix(padded[start]).IsREX() {
		start++
	}
	x := x86{prefixes: padded[:legacy], body: padded[start:]}
	var err error
	switch {
	case x.decodeMissed(padded[legacy:start]):
	case x.body[0] == 0x62 && x.opcodeMap() > 3: // x86asm would take it for one of map 1 or 2
	case x.isVEX(): // x86asm expects no prefix before it, and forgets %rip
		x.Inst, err = x86asm.Decode(x.body, 64)
		x.Len += start
		for n, arg := range x.Args {
			if mem, ok := arg.(x86asm.Mem); ok && x.modRM()&0xc7 == 5 {
				mem.Base = x86asm.RIP
				x.Args[n] = mem
			}
		}
	default:
		x.Inst, err = x86asm.Decode(padded[:], 64)
	}
	if err != nil || x.Op == 0 {
		x.Inst = x86asm.Inst{}
		if size := x.regularSize(); size > 0 {
			x.Len = start + size
		}
	}
	if x.Len > len(code) {
		return x86{}
	}
	return x
}

// opcodeMap returns 2 for the opcodes after 0f 38, 3 for those after 0f 3a, and the map that a longer VEX prefix names. Otherwise it is 0.
func (x *x86) opcodeMap() byte {
	switch b := x.body; b[0] {
	case 0x62:
		return b[1] & 0xf
	case 0xc4:
		return b[1] & 0x1f
	case 0x0f:
		return map[byte]byte{0x38: 2, 0x3a: 3}[b[1]]
	}
	return 0
}

// regularSize returns the size of the body in the maps that get new instructions, where all have one shape. Elsewhere it is 0.
func (x *x86) regularSize() int {
	opcodeMap, at := x.opcodeMap(), x.modRMOffset()
	if opcodeMap != 2 && opcodeMap != 3 && (x.body[0] != 0x62 || opcodeMap != 5 && opcodeMap != 6) {
		return 0
	}
	mode, base, size := x.body[at]>>6, x.body[at]&7, at+1
	if mode != 3 && base == 4 {
		base, size = x.body[at+1]&7, size+1
	}
	if mode == 1 {
		size++
	} else if mode == 2 || mode == 0 && base == 5 {
		size += 4
	}
	if opcodeMap == 3 {
		size++ // an immediate
	}
	return size
}

func (x *x86) isVEX() bool { return x.body[0] == 0xc4 || x.body[0] == 0xc5 || x.body[0] == 0x62 }

// modRM returns the byte that follows the opcode.
func (x *x86) modRM() byte { return x.body[x.modRMOffset()] }

func (x *x86) modRMOffset() int {
	switch b := x.body; {
	case b[0] == 0x62:
		return 5
	case b[0] == 0xc4:
		return 4
	case b[0] == 0xc5, b[0] == 0x0f && (b[1] == 0x38 || b[1] == 0x3a):
		return 3
	case b[0] == 0x0f:
		return 2
	}
	return 1
}

// decodeMissed decodes an instruction of missesAMD64.
func (x *x86) decodeMissed(rex []byte) bool {
	if x.body[0] != 0x0f && x.body[0] != 0xc5 {
		return false
	}
	var prefix byte
	others := x.prefixes
	if n := len(others) - 1; n >= 0 && (others[n] == 0x66 || others[n] == 0xf3) {
		prefix, others = others[n], others[:n]
	}
	for _, m := range missesAMD64 {
		operands := x.body[len(m.opcode):]
		if m.prefix != prefix || string(x.body[:len(m.opcode)]) != m.opcode {
			continue
		}
		if m.digit != noDigit && (int(operands[0]>>3&7) != m.digit || (operands[0] >= 0xc0) != (m.like == likeNOT)) {
			continue
		}
		x.Inst = x86asm.Inst{Op: x86asm.NOP, Len: len(rex)}
		if m.like != "" {
			like := slices.Concat(rex, []byte(m.like), operands)
			if m.digit != noDigit {
				modRM := &like[len(rex)+len(m.like)]
				*modRM = *modRM&^0x38 | map[string]byte{likeNOT: 2, likeCLFLUSH: 7}[m.like]<<3
			}
			x.Inst, _ = x86asm.Decode(like, 64) // a failure leaves the Op 0
		}
		x.Len += len(x.prefixes) + len(m.opcode) - len(m.like)
		x.name, x.prefixes = m.name, others
		return true
	}
	return false
}

func (i *Instruction) decodeAMD64(code []byte) {
	inst := decodeX86(code)
	if inst.Len == 0 {
		return
	}
	i.Bytes, i.Kind = code[:inst.Len], kindAMD64(inst.Op)
	next := i.Address + uint64(inst.Len)
	for _, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Rel:
			i.Target, i.Direct = next+uint64(arg), true
		case x86asm.Mem:
			if arg.Base == x86asm.RIP {
				i.Data = next + uint64(arg.Disp)
			}
		}
	}
}

func kindAMD64(op x86asm.Op) Kind {
	switch op {
	case 0:
		return Unnamed
	case x86asm.CALL:
		return Call
	case x86asm.JMP, x86asm.LJMP:
		return Jump
	case x86asm.RET, x86asm.LRET, x86asm.IRETQ, x86asm.SYSRET:
		return Return
	case x86asm.UD0, x86asm.UD1, x86asm.UD2, x86asm.INT:
		return Trap
	case x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE, x86asm.XBEGIN:
		return Branch
	}
	if strings.HasPrefix(op.String(), "J") {
		return Branch
	}
	return Plain
}
