package code

import (
	"bytes"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

const lockPrefix = 0xf0

// A missedAMD64 is an instruction that x86asm does not know, or takes for another.
type missedAMD64 struct {
	prefix byte   // the mandatory prefix, or 0
	opcode string // what follows it and any REX prefix
	name   string
	like   string // an opcode that x86asm knows and that has the same operands; empty if there are none
}

const (
	likeIMUL   = "\x0f\xaf"
	likeMOVAPS = "\x0f\x28"
	likeSHUFPS = "\x0f\xc6"
)

var missesAMD64 = []missedAMD64{
	{0xf3, "\x0f\x1e\xfa", "endbr64", ""},
	{0xf3, "\x0f\x1e\xfb", "endbr32", ""},
	{0, "\xc5\xf8\x77", "vzeroupper", ""},
	{0, "\xc5\xfc\x77", "vzeroall", ""},
	{0, "\x0f\x01\xc1", "vmcall", ""},
	{0, "\x0f\x01\xc2", "vmlaunch", ""},
	{0, "\x0f\x01\xc3", "vmresume", ""},
	{0, "\x0f\x01\xca", "clac", ""},
	{0, "\x0f\x01\xcb", "stac", ""},
	{0, "\x0f\x01\xd9", "vmmcall", ""},
	{0, "\x0f\x01\xe8", "serialize", ""},
	{0, "\x0f\x01\xee", "rdpkru", ""},
	{0, "\x0f\x01\xef", "wrpkru", ""},
	{0x66, "\x0f\x38\xf6", "adcx", likeIMUL},
	{0xf3, "\x0f\x38\xf6", "adox", likeIMUL},
	{0, "\x0f\x38\xc8", "sha1nexte", likeMOVAPS},
	{0, "\x0f\x38\xc9", "sha1msg1", likeMOVAPS},
	{0, "\x0f\x38\xca", "sha1msg2", likeMOVAPS},
	{0, "\x0f\x38\xcb", "sha256rnds2", likeMOVAPS},
	{0, "\x0f\x38\xcc", "sha256msg1", likeMOVAPS},
	{0, "\x0f\x38\xcd", "sha256msg2", likeMOVAPS},
	{0, "\x0f\x3a\xcc", "sha1rnds4", likeSHUFPS},
}

// decodeMissed decodes an instruction of missesAMD64, and returns its name.
func decodeMissed(code []byte) (inst x86asm.Inst, name string) {
	var prefix byte
	rest := code
	if len(rest) > 0 && (rest[0] == 0x66 || rest[0] == 0xf3) {
		prefix, rest = rest[0], rest[1:]
	}
	rex := rest[:0]
	if len(rest) > 0 && x86asm.Prefix(rest[0]).IsREX() {
		rex, rest = rest[:1], rest[1:]
	}
	if len(rest) < 3 || rest[0] != 0x0f && rest[0] != 0xc5 {
		return inst, ""
	}
	for _, m := range missesAMD64 {
		if m.prefix != prefix || string(rest[:3]) != m.opcode {
			continue
		}
		size := len(code) - len(rest) + len(m.opcode)
		if m.like == "" {
			return x86asm.Inst{Op: x86asm.NOP, Mode: 64, Len: size}, m.name
		}
		inst, err := x86asm.Decode(bytes.Join([][]byte{rex, []byte(m.like), code[size:]}, nil), 64)
		if err == nil && inst.Op != 0 {
			inst.Len += size - len(rex) - len(m.like)
			return inst, m.name
		}
	}
	return inst, ""
}

// decodeX86 decodes with x86asm, mended. The Op is 0 if the bytes do not decode; a name overrides it.
func decodeX86(code []byte) (inst x86asm.Inst, name string) {
	code = code[:min(len(code), MaxSize)]
	if inst, name = decodeMissed(code); name != "" {
		return inst, name
	}
	// The padding keeps x86asm within bounds when an instruction is cut short.
	var padded [2 * MaxSize]byte
	copy(padded[:], code)
	inst, err := x86asm.Decode(padded[:], 64)
	if err != nil || inst.Len > len(code) {
		return x86asm.Inst{}, ""
	}
	return inst, ""
}

func (i *Instruction) decodeAMD64(code []byte) {
	inst, _ := decodeX86(code)
	if inst.Op == 0 {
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
