package page

import (
	"context"
	"regexp"

	"github.com/symdrop/symdrop/internal/export/scrub"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Report is what a saved report remembers of its author's page.
type Report struct {
	View     string   `json:"view"`
	Filters  []string `json:"filters"`
	Baseline string   `json:"baseline"` // the name of the one inside it, if any
}

func reportOf(p *model.Profile) *Report {
	if !p.Saved.Reopened {
		return nil
	}
	report := &Report{View: p.Saved.View, Filters: append([]string{}, p.Saved.Filters...)}
	if p.Saved.Baseline != nil {
		report.Baseline = p.Saved.Baseline.Name
	}
	return report
}

// A report keeps only the words of its warnings, so a request for a file is known by them.
var fileRequest = regexp.MustCompile(`(?:^|(\.) )(?:(?:For|To|If) [^.]*, d|D)rop .*`)

// usable leaves out a text's request for a file if the profile is a report's, whose names are final.
func usable(p *model.Profile, text string) string {
	if !p.Saved.Reopened {
		return text
	}
	return fileRequest.ReplaceAllString(text, "$1")
}

func usableOf(p *model.Profile, findings finding.List) []string {
	texts := []string{}
	for _, text := range findings.Strings() {
		if kept := usable(p, text); kept != "" {
			texts = append(texts, kept)
		}
	}
	return texts
}

func nextStep(p *model.Profile, m *model.ModuleStatus) string {
	if p.Saved.Reopened {
		return ""
	}
	return m.Next.String()
}

// A ScrubbedView is the parts of a request that depend on names, as they are in a scrubbed report.
type ScrubbedView struct {
	Path     []view.Key      `json:"path"`
	Opened   map[uint64]bool `json:"opened"`
	Function string          `json:"function"`
}

// GetScrubbedView translates a request's zoom, open branches and function.
func GetScrubbedView(ctx context.Context, s Scene) (ScrubbedView, error) {
	selection, tree, _, err := s.tree(ctx)
	if err != nil {
		return ScrubbedView{}, err
	}
	scrubbed := scrub.Profile(s.withBaseline())
	if selection.Recorded() != s.index {
		scrubbed = scrubbed.Saved.Baseline
	}
	var v ScrubbedView
	if found := selection.Find(s.Function); len(found) > 0 {
		v.Function = (&view.Index{Profile: scrubbed}).Reference(found[0])
	}
	if _, v.Opened, err = tree.Rekey(ctx, scrubbed, nil, s.Opened); err != nil {
		return v, err
	}
	if tree, err = s.flameTree(ctx, selection); err != nil {
		return v, err
	}
	v.Path, _, err = tree.Rekey(ctx, scrubbed, s.Path, nil)
	return v, err
}

func (s Scene) withBaseline() *model.Profile {
	if s.baseline == nil {
		return s.index.Profile.WithBaseline(nil)
	}
	return s.index.Profile.WithBaseline(s.baseline.index.Profile)
}

// A PrivateDetail is the first few of one kind of detail that scrubbing removes.
type PrivateDetail struct {
	Kind   string   `json:"kind"`
	Values []string `json:"values"`
	More   int      `json:"more"`
}

// GetPrivateDetails lists what scrubbing removes from the recording, and from its baseline if the request has one.
func GetPrivateDetails(_ context.Context, s Scene) ([]PrivateDetail, error) {
	const most = 12
	details := []PrivateDetail{}
	for _, detail := range scrub.Details(s.withBaseline()) {
		shown := min(len(detail.Values), most)
		details = append(details, PrivateDetail{detail.Kind, detail.Values[:shown], len(detail.Values) - shown})
	}
	return details, nil
}

// GetScrubbedText returns some of the lines that a scrubbed export keeps of a trace or a kernel log.
func GetScrubbedText(ctx context.Context, s Scene) (Rows[string], error) {
	lines, err := s.scrubbed.get(func() (lines []string, _ error) {
		if len(s.index.Profile.Text) == 0 {
			return nil, nil
		}
		selection, err := view.Filter(ctx, s.index.Profile, s.Query)
		if err != nil {
			return nil, err
		}
		selection.UseScrubbed(scrub.Profile(s.index.Profile))
		for _, line := range selection.TextLines() {
			lines = append(lines, line)
		}
		return lines, nil
	}, s.Query)
	return window(lines, s.Request, func(line string) string { return line }), err
}
