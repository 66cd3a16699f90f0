// Package finding holds symdrop's warnings, advice and progress as values, and is the one place that puts them into words.
//
// Code decides by a finding's Kind and fields, never by its sentence. The kinds are listed by subject in this package's files.
package finding

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Kind is what was found. Its value is the wording, in which {file} and the like stand for a Finding's fields.
// A part in [[double brackets]] is left out if a field in it is empty or zero.
type Kind string

// A Finding is one thing to tell the user. The zero Finding says nothing.
type Finding struct {
	Kind Kind

	File, Other string // dropped files, by their names in the catalog
	Module      string // a module's path, key or label
	BuildID     string // the build that the recording needs
	Text        string // a symbol, a path or an error's text
	Got, Want   string // what a file has, and what it should have

	Count, Total, At int64
	Parts            List // spelled out with "and" between them
}

// Saved is a sentence out of a saved report, which keeps findings in words.
const Saved Kind = "{text}"

// Sentence returns a finding that is already in words.
func Sentence(text string) Finding {
	if text == "" {
		return Finding{}
	}
	return Finding{Kind: Saved, Text: text}
}

// IsZero reports whether there is nothing to say.
func (f Finding) IsZero() bool { return f.Kind == "" }

// String puts the finding into words.
func (f Finding) String() string {
	var out strings.Builder
	for rest := string(f.Kind); rest != ""; {
		var always, optional string
		always, rest, _ = strings.Cut(rest, "[[")
		optional, rest, _ = strings.Cut(rest, "]]")
		text, _ := f.fill(always)
		out.WriteString(text)
		if text, complete := f.fill(optional); complete {
			out.WriteString(text)
		}
	}
	return out.String()
}

// fill puts the fields into a wording, and reports whether all of them had a value.
func (f Finding) fill(wording string) (text string, complete bool) {
	complete = true
	for {
		before, after, found := strings.Cut(wording, "{")
		if text += before; !found {
			return text, complete
		}
		var name string
		name, wording, _ = strings.Cut(after, "}")
		value := f.field(name)
		text, complete = text+value, complete && value != "" && value != "0"
	}
}

func (f Finding) field(name string) string {
	switch name {
	case "file":
		return f.File
	case "other":
		return f.Other
	case "module":
		return f.Module
	case "buildID":
		return f.BuildID
	case "text":
		return f.Text
	case "got":
		return f.Got
	case "want":
		return f.Want
	case "count":
		return strconv.FormatInt(f.Count, 10)
	case "total":
		return strconv.FormatInt(f.Total, 10)
	case "at":
		return strconv.FormatInt(f.At, 10)
	case "parts":
		return strings.Join(f.Parts.Strings(), " and ")
	}
	return "{" + name + "}"
}

// Map returns the finding with every field that came from the user's files changed, as scrubbing needs.
func (f Finding) Map(change func(string) string) Finding {
	for _, field := range []*string{&f.File, &f.Other, &f.Module, &f.Text, &f.Got, &f.Want} {
		*field = change(*field)
	}
	f.Parts = f.Parts.Map(change)
	return f
}

// A List is findings in the order in which they are told.
type List []Finding

// Add appends a finding, unless the list has it.
func (l *List) Add(f Finding) {
	if !slices.ContainsFunc(*l, func(g Finding) bool { return f.Kind == g.Kind && reflect.DeepEqual(f, g) }) {
		*l = append(*l, f)
	}
}

// Has reports whether the list has a finding of a kind.
func (l List) Has(kind Kind) bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.Kind == kind })
}

// Strings puts each finding into words.
func (l List) Strings() (sentences []string) {
	for _, f := range l {
		sentences = append(sentences, f.String())
	}
	return sentences
}

// String puts the findings into words, one a line.
func (l List) String() string { return strings.Join(l.Strings(), "\n") }

// Map returns a copy in which Finding.Map has changed each finding.
func (l List) Map(change func(string) string) (changed List) {
	for _, f := range l {
		changed = append(changed, f.Map(change))
	}
	return changed
}

// Files returns the files that the findings name.
func (l List) Files() (names []string) {
	for _, f := range l {
		names = append(append(names, f.File, f.Other), f.Parts.Files()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
