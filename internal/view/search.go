package view

import (
	"context"
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Search is the functions whose names match a pattern.
type Search struct {
	// Literal says that the pattern is no valid regular expression, and was taken as plain text.
	Literal bool

	pattern string
	short   bool
	match   func(string) bool
	matches []bool // by function; nil for the empty pattern
}

// Search matches a regular expression against the names as the query shows them, and against the symbols.
// Case matters only if the pattern has capitals.
func (s *Selection) Search(ctx context.Context, pattern string) (*Search, error) {
	if last := s.search; last != nil && last.pattern == pattern && last.short == s.Query.ShortNames {
		return last, nil
	}
	search := &Search{pattern: pattern, short: s.Query.ShortNames}
	if pattern == "" {
		return search, nil
	}
	search.match, search.Literal = compileSearch(pattern)
	words := wordsOf(pattern)
	search.matches = make([]bool, len(s.Profile.Functions))
	for id := range model.FunctionID(len(search.matches)) {
		if err := checkEvery(ctx, int(id)<<3); err != nil {
			return nil, err
		}
		f := &s.Profile.Functions[id]
		search.matches[id] = pattern == f.Symbol || words.mayMatch(f.Name) && search.match(s.Name(id))
	}
	s.search = search
	return search, nil
}

func compileSearch(pattern string) (match func(string) bool, literal bool) {
	ignoreCase := pattern == strings.ToLower(pattern)
	expression := pattern
	if ignoreCase {
		expression = "(?i)" + pattern
	}
	re, err := regexp.Compile(expression)
	switch {
	case err == nil && regexp.QuoteMeta(pattern) != pattern:
		return re.MatchString, false
	case ignoreCase:
		return func(name string) bool { return strings.Contains(strings.ToLower(name), pattern) }, err != nil
	default:
		return func(name string) bool { return strings.Contains(name, pattern) }, err != nil
	}
}

// Active reports whether there is a pattern.
func (s *Search) Active() bool { return s.matches != nil }

// Matches reports whether a function matches. Nothing matches the empty pattern.
func (s *Search) Matches(id model.FunctionID) bool { return s.matches != nil && s.matches[id] }

// MatchesText is Matches for any other text.
func (s *Search) MatchesText(text string) bool { return s.match != nil && s.match(text) }

// MatchedWeight returns the weight of the samples that have a matching frame.
func (s *Selection) MatchedWeight(ctx context.Context, search *Search) (int64, error) {
	if !search.Active() {
		return 0, nil
	}
	var matched int64
	sites := s.sitesIn(search.matches)
	err := s.eachPath(ctx, 0, func(_ model.StackID, path []uint32, weight int64) {
		if reaches(path, sites) {
			matched += weight
		}
	})
	return matched, err
}
