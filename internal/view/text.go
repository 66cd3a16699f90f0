package view

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/logline"
)

// Text returns the profile's text, in which a filtered trace has model.LeftOutLine for all but its selected stacks.
// A dump's log belongs to no one thread, and stays whole.
func (s *Selection) Text() []string {
	p := s.Profile
	if p.Kind == model.Dump || len(p.Text) == 0 || !s.leavesOutSamples() {
		return p.Text
	}
	text := slices.Repeat([]string{model.LeftOutLine}, len(p.Text))
	for _, passage := range passages(cmp.Or(s.unscrubbed, p)) {
		if s.Passes(passage.sample) {
			copy(text[passage.first:passage.end], p.Text[passage.first:])
		}
	}
	return text
}

// TextLines yields each line of Text with its number, from 1. A run of lines that are left out is one sentence, numbered 0.
func (s *Selection) TextLines() iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		text := s.Text()
		for i := 0; i < len(text); i++ {
			number, line := int32(i+1), text[i]
			if line == model.LeftOutLine {
				first := i
				for i+1 < len(text) && text[i+1] == model.LeftOutLine {
					i++
				}
				number, line = 0, leftOut(i+1-first)
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

func leftOut(lines int) string {
	if lines == 1 {
		return "[1 line is left out]"
	}
	return fmt.Sprintf("[%d lines are left out]", lines)
}

func (s *Selection) leavesOutSamples() bool {
	for i := range s.Profile.Samples.Len() {
		if !s.Passes(i) {
			return true
		}
	}
	return false
}

// A passage is the lines of a trace that are about one stack, as indexes of its text.
type passage struct{ sample, first, end int }

// passages widens the lines of each stack's frames to its heading above and its registers below.
func passages(p *model.Profile) []passage {
	var list []passage
	for i := range p.Samples.Len() {
		found := passage{i, math.MaxInt, 0}
		for _, id := range p.Stacks.Locations(p.Samples.At(i).Stack) {
			if line := int(p.Places[id].InputLine); line > 0 {
				found.first, found.end = min(found.first, line-1), max(found.end, line)
			}
		}
		if found.end > 0 {
			list = append(list, found)
		}
	}
	slices.SortStableFunc(list, func(a, b passage) int { return cmp.Compare(a.first, b.first) })
	threadOf := func(a passage) *model.Thread { return &p.Threads[p.Samples.At(a.sample).Thread] }
	for i, taken := 0, 0; i < len(list); i++ {
		from := min(max(taken, list[i].first-maxHeading), list[i].first)
		list[i].first, taken = from+headingIn(p.Text[from:list[i].first], threadOf(list[i])), max(taken, list[i].end)
	}
	for i := range list {
		limit := len(p.Text)
		if i+1 < len(list) {
			limit = list[i+1].first
		}
		for end := &list[i].end; *end < limit && (logline.Stack(p.Text[*end]) != "" || namesThread(p.Text[*end], threadOf(list[i]))); {
			*end++
		}
	}
	return list
}

// maxHeading is how many lines above a stack may be about it. An oops has some forty of registers.
const maxHeading = 80

// headingIn returns where a thread's heading starts among the lines above its stack. It is at least the last of them.
func headingIn(lines []string, t *model.Thread) int {
	const enough = 32 // of a message, whose end a title may lack
	start, named := max(len(lines)-1, 0), false
	for i, line := range slices.Backward(lines) {
		if !named && namesThread(line, t) {
			start, named = i, true
		} else if message := logline.Crash(line); message != "" && strings.Contains(t.Title, message[:min(len(message), enough)]) {
			return i
		} else if message != "" && named {
			break
		}
	}
	return start
}

func namesThread(line string, t *model.Thread) bool {
	if t.TID == model.Unknown || !strings.Contains(line, t.Comm) {
		return false
	}
	// A point holds a time's digits together, so that neither half is taken for an id.
	numbers := strings.FieldsFunc(line, func(c rune) bool { return !unicode.IsDigit(c) && !unicode.IsLetter(c) && c != '.' })
	return slices.Contains(numbers, strconv.Itoa(int(t.TID)))
}
