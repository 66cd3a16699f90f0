package code

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

// namedARM64 are instructions without variable operands that arm64asm lacks, or shows as a numbered hint.
var namedARM64 = map[uint32]string{
	0xd503233f: "paciasp", 0xd503237f: "pacibsp", 0xd50323bf: "autiasp", 0xd50323ff: "autibsp", 0xd50320ff: "xpaclri",
	0xd503219f: "autia1716", 0xd503229f: "csdb", 0xd65f0bff: "retaa", 0xd65f0fff: "retab",
	0xd503241f: "bti", 0xd503245f: "bti c", 0xd503249f: "bti j", 0xd50324df: "bti jc",
}

// respellARM64 turns arm64asm's spacing into objdump's, and names the system registers that ordinary code uses.
var respellARM64 = strings.NewReplacer(
	", #0, mul vl]", "]", ", ", ", ", ",", ", ", "{ ", "{", " }", "}",
	"s3_3_c13_c0_2", "tpidr_el0", "s3_3_c13_c0_3", "tpidrro_el0", "s3_0_c13_c0_4", "tpidr_el1", "s3_4_c13_c0_2", "tpidr_el2",
	"s3_0_c4_c1_0", "sp_el0", "s3_3_c4_c2_0", "nzcv", "s3_3_c4_c2_1", "daif", "s3_3_c4_c4_0", "fpcr", "s3_3_c4_c4_1", "fpsr",
	"s3_3_c14_c0_0", "cntfrq_el0", "s3_3_c14_c0_2", "cntvct_el0", "s3_3_c0_c0_1", "ctr_el0", "s3_3_c0_c0_7", "dczid_el0",
)

func (i Instruction) textARM64() string {
	word := binary.LittleEndian.Uint32(i.Bytes)
	if text := missedARM64(word); text != "" {
		return text
	}
	inst, err := arm64asm.Decode(i.Bytes)
	if err != nil {
		return fmt.Sprintf(".inst 0x%08x", word)
	}
	text := strings.TrimSpace(respellARM64.Replace(arm64asm.GNUSyntax(inst)))
	for _, arg := range inst.Args {
		if distance, ok := arg.(arm64asm.PCRel); ok {
			from := i.Address
			if inst.Op == arm64asm.ADRP {
				from &^= 0xfff
			}
			text, _, _ = strings.Cut(text, ".+")
			return fmt.Sprintf("%s%x", text, from+uint64(distance))
		}
	}
	if strings.HasPrefix(text, "fcm") && strings.HasSuffix(text, "#0") {
		text += ".0"
	}
	return text
}

// missedARM64 spells what arm64asm misses, chiefly the atomic instructions of Armv8.1, where contended code spends its time.
func missedARM64(word uint32) string {
	register := func(low int, wide bool) string {
		letter, n := map[bool]string{false: "w", true: "x"}[wide], word>>low&31
		if n == 31 {
			return letter + "zr"
		}
		return fmt.Sprint(letter, n)
	}
	wide := word>>30 == 3
	s, t, memory := register(16, wide), register(0, wide), "["+strings.Replace(register(5, true), "xzr", "sp", 1)+"]"
	suffix := func(acquireBit, releaseBit int) string {
		return "a"[:word>>acquireBit&1] + "l"[:word>>releaseBit&1] + []string{"b", "h", "", ""}[word>>30]
	}
	switch {
	case word>>16 == 0:
		return fmt.Sprintf("udf #%d", word)
	case word&0x3fa07c00 == 0x08a07c00:
		return fmt.Sprintf("cas%s %s, %s, %s", suffix(22, 15), s, t, memory)
	case word&0x3ffffc00 == 0x38bfc000:
		return fmt.Sprintf("ldapr%s %s, %s", suffix(22, 22), t, memory)
	case word&0x3f20fc00 == 0x38208000:
		return fmt.Sprintf("swp%s %s, %s, %s", suffix(23, 22), s, t, memory)
	case word&0x3f208c00 == 0x38200000:
		operation := []string{"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"}[word>>12&7] + suffix(23, 22)
		if word&0x0080001f == 0x1f {
			return fmt.Sprintf("st%s %s, %s", operation, s, memory)
		}
		return fmt.Sprintf("ld%s %s, %s, %s", operation, s, t, memory)
	}
	return namedARM64[word]
}
