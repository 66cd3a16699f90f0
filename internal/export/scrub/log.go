package scrub

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace"
	"github.com/symdrop/symdrop/internal/view/logline"
)

// No list of patterns finds all that a log may say of a customer. So a log keeps only what is known to be a stack or a crash.

var (
	uptime      = regexp.MustCompile(`\[ *\d+\.\d+\]`)
	word        = regexp.MustCompile(`[\w\x{80}-\x{10ffff}]+`)
	number      = regexp.MustCompile(`^(?:0x[0-9a-fA-F]+|[0-9a-f]*\d[0-9a-f]*|f+|\d+T\d+)$`)
	signalName  = regexp.MustCompile(`^(?:SIG|SEGV_|BUS_|ILL_|FPE_|SI_)(?:[A-Z]{3,6})$`)
	netAddress  = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`)
	arguments   = regexp.MustCompile(`\(\w+=.*\)( at | from |$)`) // gdb prints their values
	elisions    = regexp.MustCompile(`…(?:[ -]*…)+`)
	threadTitle = regexp.MustCompile(`^(?:Registers\b|Thread \d|CPU \d)|\(PID \d+\)`)
)

// toolWords are those that tools print around a frame or about a crash, and those of the stand-ins.
var toolWords = wordsIn(append(strings.Fields(`in at from by is on of a n to the pc lr sp fp gp m mp ip IP PC LR RIP EIP NIP epc ra PK P C J j V
	inline inlined inexact unreliable unknown kernel kallsyms vdso so BuildId offset discriminator likely CPU core socket
	segfault error signal handler called Function entered Stack stack trace Trace Backtrace backtrace Found given thread Thread crashed
	received Received Caught caught Aborted Segmentation segmentation fault violation Invalid read write size address addr code sigcode
	PID TID pid tid LWP goroutine running created panic fatal Fatal Crash reason Process terminating dumped
	Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec host process folder file container cgroup command label recording`),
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

// maxDistance is how many lines from a stack a line may be to count as part of its crash. An oops has some forty of registers.
const maxDistance = 80

// log scrubs the text of a profile whose other tables are clean already.
func (s *scrubber) log(clean *model.Profile) []string {
	if len(clean.Text) == 0 {
		return nil
	}
	placesOn := map[int32][]*model.Place{}
	inStack, _ := trace.StackLines(context.Background(), clean.Text) // after an error, fewer lines are kept
	inStack = append(inStack, make([]bool, len(clean.Text)-len(inStack))...)
	for i := range clean.Places {
		if place := &clean.Places[i]; place.InputLine > 0 {
			placesOn[place.InputLine], inStack[place.InputLine-1] = append(placesOn[place.InputLine], place), true
		}
	}
	known := wordsOfProfile(clean)
	lines := make([]string, len(clean.Text))
	for i, line := range clean.Text {
		var crash, marker string
		if slices.Contains(inStack[max(i-maxDistance, 0):min(i+maxDistance, len(inStack))], true) {
			crash, marker = logline.Crash(line), logline.Stack(line)
		}
		switch places := placesOn[int32(i+1)]; {
		case crash != "" || marker != "" && places == nil:
			lines[i] = strings.TrimLeft(uptime.FindString(line)+" "+s.text(cmp.Or(crash, marker)), " ")
		case inStack[i]:
			lines[i] = s.stackLine(clean, line, places, known)
		case strings.TrimSpace(line) != "":
			lines[i] = model.LeftOutLine
		}
	}
	return lines
}

// wordsOfProfile returns the words of a clean profile's functions, modules and source files.
func wordsOfProfile(clean *model.Profile) map[string]bool {
	texts := map[string]bool{}
	for i := range clean.Places {
		place := &clean.Places[i]
		if place.InputLine == 0 {
			continue
		}
		module := &clean.Modules[place.Module]
		texts[module.Path], texts[module.Label], texts[module.KernelName()] = true, true, true
		for _, frame := range place.Frames {
			f := &clean.Functions[frame.Function]
			texts[frame.File], texts[f.Symbol], texts[f.Name] = true, true, true
		}
	}
	return wordsIn(slices.Collect(maps.Keys(texts))...)
}

// stackLine keeps a line's numbers, the known words and those of tools. Any other word may be a customer's.
func (s *scrubber) stackLine(clean *model.Profile, line string, places []*model.Place, known map[string]bool) string {
	var functions []string
	for _, place := range places {
		for _, frame := range place.Frames {
			if f := clean.Functions[frame.Function]; f.Symbol != "" {
				functions = append(functions, f.Symbol, f.Name)
			}
		}
	}
	s.functions = wordsIn(functions...)
	defer func() { s.functions = nil }()
	line = s.text(netAddress.ReplaceAllString(arguments.ReplaceAllString(line, "(…)$1"), "…"))

	var out strings.Builder
	done := 0
	for _, at := range word.FindAllStringIndex(line, -1) {
		w := line[at[0]:at[1]]
		if !known[w] && !toolWords[w] && !number.MatchString(w) && !signalName.MatchString(w) && !offsetInCode.MatchString(line[at[1]:]) {
			out.WriteString(line[done:at[0]] + "…")
			done = at[1]
		}
	}
	return elisions.ReplaceAllString(out.String()+line[done:], "…")
}

var (
	// offsetInCode follows the name of a function or a module.
	offsetInCode = regexp.MustCompile(`^[\w.:]*\+0x[0-9a-f]`)
	// offsetInFunction is how a kernel prints one. No module's name is followed by a size.
	offsetInFunction = regexp.MustCompile(`^[\w.]*\+0x[0-9a-f]+/0x`)
)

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
