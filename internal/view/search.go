package view

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Search is the functions whose names match a pattern.
type Search struct {
	// Literal says that the pattern is a whole name or no valid regular expression, and was taken as plain text.
	Literal bool

	pattern string
	short   bool
	match   func(string) bool
	matches []bool // by function; nil for the empty pattern
}

// Search matches a regular expression against the names as the query shows them, and against the symbols.
// A name that has the pattern as plain text matches too. Case matters only if the pattern has capitals.
func (s *Selection) Search(ctx context.Context, pattern string) (*Search, error) {
	pattern = strings.TrimSpace(pattern)
	if last := s.search; last != nil && last.pattern == pattern && last.short == s.Query.ShortNames {
		return last, nil
	}
	search := &Search{pattern: pattern, short: s.Query.ShortNames}
	if pattern == "" {
		return search, nil
	}
	search.match, search.Literal = compileSearch(pattern, s.isName(pattern))
	words, plain := wordsOf(pattern), longestWord(pattern)
	search.matches = make([]bool, len(s.Profile.Functions))
	for id := range model.FunctionID(len(search.matches)) {
		if err := checkEvery(ctx, int(id)<<3); err != nil {
			return nil, err
		}
		f := &s.Profile.Functions[id]
		search.matches[id] = pattern == f.Symbol || pattern == f.Name ||
			(words.mayMatch(f.Name) || plain.mayMatch(f.Name)) && search.match(s.Name(id))
	}
	s.search = search
	return search, nil
}

// isName reports whether a text is just what the page calls a function or a module, such as "[vdso]+0xa29".
func (x *Index) isName(text string) bool {
	return text == CutName || slices.ContainsFunc(x.Profile.Modules, func(m model.ModuleStatus) bool { return m.Label == text }) ||
		regexp.QuoteMeta(text) != text && x.Find(text) != nil
}

func compileSearch(pattern string, isName bool) (match func(string) bool, literal bool) {
	contains, expression := func(name string) bool { return strings.Contains(name, pattern) }, pattern
	if pattern == strings.ToLower(pattern) {
		contains, expression = func(name string) bool { return strings.Contains(strings.ToLower(name), pattern) }, "(?i)"+pattern
	}
	if regexp.QuoteMeta(pattern) == pattern {
		return contains, false
	}
	re, err := regexp.Compile(expression)
	if err != nil || isName {
		return contains, true
	}
	return func(name string) bool { return re.MatchString(name) || contains(name) }, false
}

// Active reports whether there is a pattern.
func (s *Search) Active() bool { return s.matches != nil }

// Matches reports whether a function matches. Nothing matches the empty pattern.
func (s *Search) Matches(id model.FunctionID) bool { return s.matches != nil && s.matches[id] }

// MatchesNode is Matches for a node of a tree, which may be the root of the cut stacks.
func (s *Search) MatchesNode(n *Node) bool {
	if n.Traits&Synthetic != 0 {
		return n.Key == cutKey && s.pattern == CutName
	}
	return s.Matches(n.Function)
}

// MatchesFrame is Matches for a frame that is shown with its file and line, which match as well.
func (s *Search) MatchesFrame(f model.Frame) bool {
	return s.Matches(f.Function) ||
		s.Active() && f.File != "" && (s.match(f.File) || s.match(f.File+":"+strconv.Itoa(int(f.Line))))
}

// MatchesText is Matches for any other text.
func (s *Search) MatchesText(text string) bool { return s.match != nil && s.match(text) }

// MatchedWeight returns the weight of the samples that have a matching frame.
func (s *Selection) MatchedWeight(ctx context.Context, search *Search) (int64, error) {
	if !search.Active() {
		return 0, nil
	}
	var matched int64
	sites := s.sitesIn(search.matches)
	err := s.eachPath(ctx, 0, func(stack model.StackID, path []uint32, weight int64) {
		if reaches(path, sites) || search.pattern == CutName && s.Cut(stack) {
			matched += weight
		}
	})
	return matched, err
}
