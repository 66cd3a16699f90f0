package model

// Saved is what a report remembers of the moment at which it was saved. It is zero in any other profile.
type Saved struct {
	// Reopened says that the profile was read from a report, so that no symbol file can add to it.
	Reopened bool
	// View is the page's state, as the text of a URL fragment. It comes from the page around the report's data.
	View string
	// Filters are phrases for the filters that chose the report's samples and frames.
	Filters []string
	// Start and End are the times of the whole recording's first and last samples, if filters left some out.
	Start, End uint64
	// Baseline is the profile that this one was being compared with, if any.
	Baseline *Profile
}

// LeftOutLine stands in a Capture's Text for a line that a filter or scrubbing removed, so that the others keep their numbers.
const LeftOutLine = "[…]"

// WithBaseline returns a shallow copy that has another baseline, or none.
func (p *Profile) WithBaseline(baseline *Profile) *Profile {
	both := *p
	if baseline != nil {
		baseline = baseline.WithBaseline(nil)
	}
	both.Saved.Baseline = baseline
	return &both
}
