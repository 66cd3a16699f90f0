package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/symbols/code"
)

// otherProcessor finds the registers of 32-bit x86 and Arm code, whose "Code:" lines look like those of x86-64 and arm64.
var otherProcessor = regexp.MustCompile(`\bEIP(:| is at)|\bRIP: 0023:|\bpsr: [0-9a-f]{8}\b| ip [0-9a-f]+ sp (00000000)?[0-9a-f]{8} `)

// maxOopsLines is how far above a "Code:" line the registers can be. Older kernels print it after the call trace.
const maxOopsLines = 200

// appendOopsCode adds the instructions of a line of text, counted from 1, if it is an oops's "Code:".
func appendOopsCode(lines []BacktraceLine, text []string, number int32) []BacktraceLine {
	if number == 0 {
		return lines
	}
	_, words, found := strings.Cut(text[number-1], "Code: ")
	if !found {
		return lines
	}
	instructions, faulting := code.DecodeOops(words)
	for _, above := range slices.Backward(text[max(number-1-maxOopsLines, 0) : number-1]) {
		if instructions == nil || otherProcessor.MatchString(above) {
			return lines
		}
		if strings.Contains(above, "RIP: ") || strings.Contains(above, "pstate: ") || strings.Contains(above, " sp 0") {
			break
		}
	}
	offset := 0
	for _, i := range instructions[:faulting] {
		offset -= i.Size()
	}
	for n, i := range instructions {
		line := BacktraceLine{Kind: CodeLine, Text: fmt.Sprintf("      %+#5x  %s", offset, i.RelativeText(code.ATT))}
		if n == faulting {
			line.Kind, line.Text = FaultLine, "   =>        "+i.RelativeText(code.ATT)
		}
		lines, offset = append(lines, line), offset+i.Size()
	}
	return lines
}
