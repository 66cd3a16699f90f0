package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// The widths at which a terminal may have wrapped or chopped lines, and the greatest at which mail is wrapped.
const minWidth, maxWidth, maxMailWidth = 60, 320, 80

// An unwrapper joins the rows into which a terminal or a mail program broke a line.
// Nothing marks those, so rows are joined only where the first is full and they make a better frame together.
type unwrapper struct {
	terminal int // the length of the longest row, or -1 if no terminal is that wide
	mail     int // that of the longest with a space at which it could have been broken, or -1
	grammar  grammar.Parser
}

func newUnwrapper(text []string) *unwrapper {
	u := &unwrapper{}
	for _, row := range text {
		if u.terminal = max(u.terminal, len(row)); len(row) > u.mail && strings.Contains(textfile.Body(row), " ") {
			u.mail = max(u.mail, len(strings.TrimRight(row, " ")))
		}
	}
	if u.terminal < minWidth || u.terminal > maxWidth {
		u.terminal = -1
	}
	if u.mail = max(u.mail, minWidth); u.mail > maxMailWidth {
		u.mail = -1
	}
	return u
}

// unwrap returns the line that starts at the first row, and how many rows it has.
func (u *unwrapper) unwrap(rows []string) (line string, n int) {
	if line, n := u.join(rows, false); n > 1 {
		return line, n
	}
	return u.join(rows, true)
}

func (u *unwrapper) join(rows []string, atSpaces bool) (best string, n int) {
	const maxRows, maxInVain = 32, 4
	best, n = rows[0], 1
	joined := best
	for i := 1; i < min(len(rows), maxRows, n+maxInVain) && u.isFull(rows[i-1], rows[i], atSpaces); i++ {
		rest := rows[i]
		if atSpaces {
			rest = " " + textfile.Body(rest)
		}
		if i == 1 && !mayHoldFrame(joined) && !mayHoldFrame(rest) || u.startsLine(newLine(joined), newLine(rows[i]), atSpaces) {
			break
		}
		if joined += rest; u.mends(newLine(best), newLine(joined), atSpaces) {
			best, n = joined, i+1
		}
	}
	return best, n
}

// mayHoldFrame spares most rows of prose and tables the grammar.
func mayHoldFrame(row string) bool {
	return strings.Contains(row, "0x") || strings.ContainsAny(row, "+#([")
}

func (u *unwrapper) isFull(row, next string, atSpaces bool) bool {
	if !atSpaces {
		return len(row) == u.terminal && !strings.HasSuffix(row, "   ") && next != ""
	}
	if u.mail < 0 || len(row)+len(next) < u.mail {
		return false
	}
	word, _ := textfile.Field(textfile.Body(next))
	return word != "" && textfile.Body(row) != "" && len(strings.TrimRight(row, " "))+strings.Count(row, "\t")*7+1+len(word) > u.mail
}

// startsLine reports whether the row after a full one is a line of its own.
func (u *unwrapper) startsLine(full, next line, atSpaces bool) bool {
	switch {
	case next.logged && !strings.HasPrefix(next.message, "]") || next.message == "" || next.indent > 1 || atSpaces && next.indent > 0:
		return true
	case strings.IndexByte(",]", next.message[0]) >= 0 && isBalanced(full.message):
		return true
	}
	rest, ok := u.grammar.Parse(next.message)
	isFrame := rest.Sure() && (rest.Has(grammar.HasAddress) || rest.Size != 0) || rest.Lead == "" && rest.Has(grammar.HasAddress) && rest.Name != ""
	if !ok || !isBalanced(next.message) || !isFrame && (rest.Lead != "" || !rest.Any(indexStyles)) {
		return false
	}
	// A row that is a frame by itself goes on only with one that plainly lacks its end.
	part, _ := u.grammar.Parse(full.message)
	isStart := full.logged && !part.Sure() && !isHeading(full.message) || part.Has(grammar.Angled) && part.Size == 0 && !rest.Has(grammar.Angled) ||
		!atSpaces && part.Module != "" && part.Lead == "" && part.Name == "" && !part.Located()
	return rest.Any(indexStyles) || !isStart && (isBalanced(full.message) || rest.Lead == "" && rest.Module != "")
}

// mends reports whether a line reads better with another row behind it.
func (u *unwrapper) mends(full, joined line, atSpaces bool) bool {
	const parts = grammar.HasAddress | grammar.HasOffset | grammar.HasModuleOffset | grammar.HasIndex
	part, _ := u.grammar.Parse(full.message)
	whole, ok := u.grammar.Parse(joined.message)
	isFrame := ok && (whole.Located() || whole.Any(indexStyles)) && (!whole.Has(grammar.Noisy) || whole.Has(grammar.Fault))
	isComplete := part.Sure() && isBalanced(full.message)
	switch {
	case !isFrame || !isBalanced(joined.message):
		return !part.Sure() && full.uptime != printed.NoUptime && !whole.Sure() // a kernel stamps every line
	case !isComplete && full.logged:
		return whole.Sure() || !part.Located()
	case len(whole.Lead) > len(full.message) || whole.Has(grammar.Scattered) && !part.Has(grammar.Scattered) && isComplete:
		return false // the frame is all in the new row
	case !isComplete:
		return whole.Sure() || whole.Any(indexStyles) || !isBalanced(full.message)
	case whole.Lead != part.Lead || !whole.Has(part.Shape&parts) || whole.Line < part.Line || whole.Has(grammar.Titled) != part.Has(grammar.Titled):
		return false
	case atSpaces && part.Address != 0 && whole.Address != part.Address, part.Name == "" && part.File != "" && whole.Name != "":
		return false
	case !atSpaces && part.Name != whole.Name && part.Name != "" && !full.logged:
		return strings.ContainsAny(joined.message[len(full.message):], "0123456789_:()") // a word of prose would only lengthen the name
	}
	return whole != part
}

func isBalanced(text string) bool {
	return strings.Count(text, "(") == strings.Count(text, ")") && strings.Count(text, "[") == strings.Count(text, "]")
}

// dropBlankRows removes the blank row that a mail program or a form has put after each line, wherever some lines in a row have one.
func dropBlankRows(lines []line) []line {
	const minStretch = 4
	isBlank := func(i int) bool { return i < 0 || i >= len(lines) || lines[i].message == "" }
	kept := lines[:0]
	for start := 0; start < len(lines); {
		end, count := start, 0
		for ; end < len(lines) && (isBlank(end) || isBlank(end+1)); end++ {
			if !isBlank(end) {
				count++
			}
		}
		isSpaced, blanks := count >= minStretch || start == 0 && end == len(lines), 0
		for i := start; i < end; i++ {
			if blanks++; !isBlank(i) {
				blanks = 0
			}
			if !isSpaced || blanks%2 == 0 {
				kept = append(kept, lines[i])
			}
		}
		// Lines that touch are no part of a stretch.
		for start = end; !isBlank(start); start++ {
			kept = append(kept, lines[start])
		}
	}
	return kept
}
