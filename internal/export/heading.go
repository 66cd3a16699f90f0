package export

import (
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/view"
)

// heading says what a table or graph adds up, and by which filters.
func heading(s *view.Selection) string {
	return withFilters(title(s.Profile)+": "+amount(s), s.Filters())
}

// amount is a selection's samples and weight, as a part of the recording's where filters leave some out.
func amount(s *view.Selection) string {
	p, event := s.Profile, s.Profile.Events[s.Event]
	samples, weight := s.Samples, s.Total
	if len(s.Filters()) > 0 {
		samples, weight = s.Whole()
	}
	text := plural(samples, view.Noun(p))
	if samples != s.Samples {
		text = fmt.Sprintf("%d of %s", s.Samples, text)
	}
	if event.Name != "samples" {
		text += " of " + event.Name
	}
	total := quantity(weight, event.Unit)
	if event.Name == "samples" {
		total = plural(weight, "sample")
	}
	switch {
	case s.Total == s.Samples && weight == samples:
		return text
	case samples != s.Samples || weight != s.Total:
		return text + ", " + quantity(s.Total, event.Unit) + " of " + total
	case len(p.Saved.Filters) > 0: // the whole recording is not in the report
		return text + ", " + total
	}
	return text + ", " + total + " in all"
}

func withFilters(text string, filters []string) string {
	if len(filters) == 0 {
		return text
	}
	return text + ". " + filterSentence(filters)
}

func filterSentence(filters []string) string { return "Filters: " + strings.Join(filters, ", ") + "." }

// writeFilters writes a line that names the filters between two texts, or nothing if there is no filter.
func writeFilters(out *output, before string, filters []string, after string) {
	if len(filters) > 0 {
		out.printf("%s%s\n%s", before, escape.Terminal(filterSentence(filters)), after)
	}
}
