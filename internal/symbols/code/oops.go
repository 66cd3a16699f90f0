package code

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// maxOopsWords is several times the 64 bytes that Linux prints.
const maxOopsWords = 256

// DecodeOops decodes the words after an oops's "Code:", in which the faulting instruction starts with <xx> on x86
// and is (xxxxxxxx) on arm64. It returns the instructions and the index of that one, or nil for any other text.
// Addresses are meaningless, so spell the instructions with RelativeText.
func DecodeOops(text string) (instructions []Instruction, faulting int) {
	words := strings.Fields(text)
	if len(words) == 0 || len(words) > maxOopsWords {
		return nil, 0
	}
	var bytes []byte
	fault, width := -1, len(strings.Trim(words[0], "<>()"))
	arch := map[int]Arch{2: AMD64, 8: ARM64}[width]
	for _, word := range words {
		bare := strings.Trim(word, map[Arch]string{AMD64: "<>", ARM64: "()"}[arch])
		part, err := hex.DecodeString(bare)
		if err != nil || len(bare) != width || arch == Unsupported {
			break // the line was cut or wrapped
		}
		if bare != word {
			fault = len(bytes)
		}
		slices.Reverse(part)
		bytes = append(bytes, part...)
	}
	if fault < 0 {
		return nil, 0
	}
	at := 0
	if arch == AMD64 {
		if at = firstCertainStart(bytes[:fault]); at > 0 {
			instructions = append(instructions, Undecoded(bytes[:at], 0))
		}
	}
	for at < len(bytes) {
		i := arch.Decode(bytes[at:], 0)
		if i.Kind == Invalid {
			i = Undecoded(bytes[at:], 0)
		}
		if at == fault {
			faulting = len(instructions)
		}
		instructions, at = append(instructions, i), at+i.Size()
	}
	return instructions, faulting
}

// firstCertainStart returns where x86 code that may start inside an instruction, and ends with one, can be trusted.
// One of its first 15 bytes starts an instruction, so the place where all the readings from those meet does too.
func firstCertainStart(bytes []byte) int {
	passes, readings := make([]int, len(bytes)+1), 0
	for first := range min(len(bytes)+1, MaxSize) {
		starts := []int{first}
		at := first
		for at < len(bytes) {
			i := AMD64.Decode(bytes[at:], 0)
			if i.Kind == Invalid {
				break
			}
			at += i.Size()
			starts = append(starts, at)
		}
		if at == len(bytes) {
			readings++
			for _, start := range starts {
				passes[start]++
			}
		}
	}
	if readings == 0 {
		return len(bytes)
	}
	return slices.Index(passes, readings)
}

// RelativeText spells an instruction whose address is not known: a target is its distance from the instruction, ".+0x1c".
func (i Instruction) RelativeText(syntax Syntax) string {
	text := i.Text(syntax)
	start := text[:strings.LastIndexByte(text, ' ')+1]
	switch {
	case i.Direct:
		return fmt.Sprintf("%s.%+#x", start, int64(i.Target-i.Address))
	case i.arch == ARM64 && i.Data != 0:
		return fmt.Sprintf("%s.%+#x", start, int64(i.Data-i.Address))
	case strings.HasPrefix(text, "adrp "):
		return start + "<a page>"
	}
	return text
}
