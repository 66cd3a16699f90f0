package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	eventTerms     = regexp.MustCompile(`^([^/]+)/(.*)/([a-zA-Z]*)$`)
	eventModifiers = regexp.MustCompile(`^(.+):([ukhIGHpPSDWeb]+)$`)

	// recordingTerms say how perf samples an event, and not what it counts.
	recordingTerms = strings.Fields("freq period call-graph stack-size max-stack nr time inherit no-inherit overwrite no-overwrite")
	eventAliases   = map[string]string{"cpu-cycles": "cycles", "faults": "page-faults", "cs": "context-switches", "branches": "branch-instructions"}
)

// SameEvent reports whether two of perf's event names measure one thing, as cpu-clock and cpu-clock/freq=299/ do.
func SameEvent(a, b string) bool { return measured(a) == measured(b) }

// measured drops the terms and modifiers of an event that leave its meaning alone.
func measured(event string) string {
	name, terms, modifiers := event, "", ""
	if parts := eventTerms.FindStringSubmatch(event); parts != nil {
		name, terms, modifiers = parts[1], parts[2], parts[3]
	} else if parts := eventModifiers.FindStringSubmatch(event); parts != nil {
		name, modifiers = parts[1], parts[2]
	}
	words := slices.DeleteFunc(append(strings.Split(terms, ","), name), func(word string) bool {
		key, _, _ := strings.Cut(word, "=")
		return word == "" || word == "cpu" && terms != "" || slices.Contains(recordingTerms, key)
	})
	for i, word := range words {
		words[i] = cmp.Or(eventAliases[word], word)
	}
	if user, kernel := strings.Contains(modifiers, "u"), strings.Contains(modifiers, "k"); user && !kernel {
		words = append(words, ":u")
	} else if kernel && !user {
		words = append(words, ":k")
	}
	slices.Sort(words)
	return strings.Join(words, ",")
}
