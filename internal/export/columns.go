package export

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// writeColumns lines up rows of text for people. The first columns are figures, and stand to the right.
func writeColumns(out *output, figures int, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = escape.Terminal(row[i])
			widths[i] = max(widths[i], min(utf8.RuneCountInString(row[i]), widestCell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(cell), 0))
			if i < figures {
				line.WriteString(padding + cell + "  ")
			} else {
				line.WriteString(cell + padding + "  ")
			}
		}
		out.printf("%s\n", strings.TrimRight(line.String(), " "))
	}
}

// tableName is a function's name for a line of a table: short if it is too long, and told apart from its namesakes.
func tableName(s *view.Selection, id model.FunctionID, traits view.Traits) string {
	f := &s.Profile.Functions[id]
	name := f.Name
	if s.Query.ShortNames || utf8.RuneCountInString(name) > maxName {
		name = elide(view.ShortName(f), maxName)
	}
	if name += s.Qualifier(id); traits&view.Inlined != 0 {
		name += " (inlined)"
	}
	if traits&view.Inexact != 0 {
		name += " (guessed)"
	}
	return name
}

func moduleLabel(s *view.Selection, id model.FunctionID) string {
	return s.Profile.Modules[s.Profile.Functions[id].Module].Label
}

// writeHeading starts a text for people, and reports whether there are samples to go on with.
func writeHeading(out *output, s *view.Selection) bool {
	out.printf("%s\n", escape.Terminal(heading(s)))
	if s.Samples == 0 {
		out.printf("There are no samples to show.\n")
	}
	writeOtherEvents(out, s)
	return s.Samples > 0
}

// writeOtherEvents names the events with samples that a text leaves out.
func writeOtherEvents(out *output, s *view.Selection) {
	const maxNamed = 12
	var others []string
	recorded, shown := s.Recorded(), view.EventNames(s.Profile)[s.Event]
	add := func(name string, count int64) {
		if entry := name + " (" + plural(count, view.Noun(s.Profile)) + ")"; name != shown && count > 0 && !slices.Contains(others, entry) {
			others = append(others, entry)
		}
	}
	for _, derived := range recorded.DerivedEvents() {
		add(derived.Name, derived.Samples)
	}
	// Scrubbing a derived event leaves the names of the recorded ones as they were.
	if names := view.EventNames(recorded.Profile); recorded == s.Index && len(names) > 1 || recorded != s.Index && !s.IsScrubbed() {
		for event, count := range recorded.CountsByEvent() {
			add(names[event], count)
		}
	}
	if len(others) > maxNamed {
		others = append(others[:maxNamed], "and "+plural(len(others)-maxNamed, "other"))
	}
	if len(others) > 0 {
		out.printf("Other events, for --event: %s.\n", escape.Terminal(strings.Join(others, ", ")))
	}
}
