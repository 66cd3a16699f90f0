package scrub

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/logline"
)

// No list of patterns finds all that a log may say of a customer. So a log keeps only what is known to be a stack or a crash.

var (
	uptime      = regexp.MustCompile(`\[ *\d+\.\d+\]`)
	word        = regexp.MustCompile(`[\w\x{80}-\x{10ffff}]+`)
	number      = regexp.MustCompile(`^(?:0x[0-9a-fA-F]+|[0-9a-f]*\d[0-9a-f]*|f+|\d+T\d+)$`)
	netAddress  = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`)
	arguments   = regexp.MustCompile(`\(\w+=.*\)( at | from |$)`) // gdb prints their values
	elisions    = regexp.MustCompile(`…(?:[ -]*…)+`)
	threadTitle = regexp.MustCompile(`^(?:Registers\b|Thread \d|CPU \d)|\(PID \d+\)`)
)

// frameWords are those that tools print around a frame, and those of the stand-ins.
var frameWords = wordsIn(append(strings.Fields(`in at from by pc lr sp ip IP PC LR RIP EIP NIP epc ra PK P inline inlined inexact unknown
	kernel kallsyms vdso so BuildId offset discriminator segfault error signal handler called Function entered Stack trace Found given
	Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec host process thread folder file container cgroup command label recording`),
	standardFolders...)...)

func wordsIn(texts ...string) map[string]bool {
	words := map[string]bool{}
	for _, text := range texts {
		for _, w := range word.FindAllString(text, -1) {
			words[w] = true
		}
	}
	return words
}

// log scrubs the text of a profile whose other tables are clean already.
func (s *scrubber) log(clean *model.Profile) []string {
	placesOn := map[int32][]*model.Place{}
	for i := range clean.Places {
		if place := &clean.Places[i]; place.InputLine > 0 {
			placesOn[place.InputLine] = append(placesOn[place.InputLine], place)
		}
	}
	var lines []string
	for i, line := range clean.Text {
		places, crash := placesOn[int32(i+1)], logline.Crash(line)
		switch kept := cmp.Or(crash, logline.Stack(line)); {
		case crash == "" && places != nil:
			line = s.frameLine(clean, line, places)
		case kept != "":
			line = s.text(kept)
			if time := uptime.FindString(clean.Text[i]); time != "" {
				line = time + " " + line
			}
		case strings.TrimSpace(line) != "":
			line = model.LeftOutLine
		}
		lines = append(lines, line)
	}
	return lines
}

// frameLine keeps a line's numbers, and the names of its own functions, modules and source files. Any other word may be a customer's.
func (s *scrubber) frameLine(clean *model.Profile, line string, places []*model.Place) string {
	var functions, files []string
	for _, place := range places {
		module := &clean.Modules[place.Module]
		files = append(files, module.Path, module.Label, module.KernelName())
		for _, frame := range place.Frames {
			files = append(files, frame.File)
			if f := clean.Functions[frame.Function]; f.Symbol != "" {
				functions = append(functions, f.Symbol, f.Name)
			}
		}
	}
	s.functions = wordsIn(functions...)
	defer func() { s.functions = nil }()
	line = s.text(netAddress.ReplaceAllString(arguments.ReplaceAllString(line, "(…)$1"), "…"))

	known := wordsIn(files...)
	var out strings.Builder
	done := 0
	for _, at := range word.FindAllStringIndex(line, -1) {
		w := line[at[0]:at[1]]
		if !s.functions[w] && !known[w] && !frameWords[w] && !number.MatchString(w) && !offsetInFunction.MatchString(line[at[1]:]) {
			out.WriteString(line[done:at[0]] + "…")
			done = at[1]
		}
	}
	return elisions.ReplaceAllString(out.String()+line[done:], "…")
}

// offsetInFunction follows a function's name in a kernel's messages. No module's name is followed by a size.
var offsetInFunction = regexp.MustCompile(`^[\w.]*\+0x[0-9a-f]+/0x`)

// isFunction reports whether a name at some place in a text is a function's, and only happens to be a process's too.
func (s *scrubber) isFunction(text string, start, end int) bool {
	before, after := text[:start], text[end:]
	isProcess := strings.HasSuffix(before, "/") || strings.HasPrefix(after, "[") || strings.HasPrefix(after, "(+")
	return offsetInFunction.MatchString(after) || s.functions[text[start:end]] && !isProcess
}

// title keeps a stack's heading unless it is just the line of a log that happened to stand above.
func (s *scrubber) title(p *model.Profile, title string) string {
	if p.Kind == model.Trace && !threadTitle.MatchString(title) {
		title = logline.Crash(title)
	}
	return s.text(title)
}
