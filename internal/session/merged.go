package session

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/formats"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/name"
)

// A Series is recordings of one format that may be read as one.
type Series struct {
	Name       string   `json:"name"` // like "monday/* (perf.data)", which stays the same when more of them come
	Folder     string   `json:"folder"`
	Format     string   `json:"format"`
	Ticket     int      `json:"ticket"`
	Recordings []string `json:"recordings"`
}

// Series lists the recordings with samples that share a format and a folder, and those of a format across a ticket's folders.
// It passes over those that leaveOut names.
func (s *Session) Series(leaveOut map[string]bool) []Series {
	type key struct {
		ticket         int
		format, folder string
	}
	const anywhere = "/"
	var keys []key
	members := map[key][]string{}
	for _, f := range s.readable() {
		if formats.Of(f).Capture != model.Sampled || formats.Of(f).Load != nil || leaveOut[f.Name] {
			continue
		}
		for _, folder := range []string{anywhere, folderOf(f)} {
			k := key{f.Ticket(), f.Format.Name, folder}
			if members[k] = append(members[k], f.Name); len(members[k]) == 2 {
				keys = append(keys, k)
			}
		}
	}
	all, taken := []Series{}, map[string]int{}
	for _, k := range keys {
		if k.folder != anywhere && len(members[k]) == len(members[key{k.ticket, k.format, anywhere}]) {
			continue
		}
		series := Series{Folder: commonFolder(members[k]), Format: k.format, Ticket: k.ticket, Recordings: members[k]}
		series.Name = fmt.Sprintf("%s* (%s)", series.Folder, k.format)
		if taken[series.Name]++; taken[series.Name] > 1 {
			series.Name += fmt.Sprintf(" (%d)", taken[series.Name])
		}
		all = append(all, series)
	}
	return all
}

func folderOf(f *catalog.File) string {
	if f.Format.Folder {
		return path.Dir(path.Dir(f.Name))
	}
	return path.Dir(f.Name)
}

// commonFolder ends with a slash, or is empty.
func commonFolder(names []string) string {
	folder, _ := path.Split(names[0])
	for _, name := range names {
		for !strings.HasPrefix(name, folder) {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	return folder
}

// A merger remembers a merged result for as long as its parts stay the same.
type merger struct {
	parts  []*name.Result
	left   finding.List
	result *Result
}

// maxMergers is enough for one that is shown and its baseline.
const maxMergers = 2

// Merge opens recordings as one, under a title. Without names it takes those that rank with the default one:
// the files that the user pointed to, or else all in the folders. A recording that has no samples to add is left out with a warning.
func (s *Session) Merge(ctx context.Context, title string, recordings []string, choices Choices) (*Result, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	files, err := s.toMerge(recordings)
	if err != nil {
		return nil, err
	}
	next := merger{}
	var names []string
	for _, f := range files {
		var part *Result
		if formats.Of(f).Capture == model.Sampled {
			part, _ = s.open(ctx, f, choices) // Files says why it failed
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case part == nil && formats.Of(f).Capture == model.Sampled:
			next.left.Add(finding.Finding{Kind: finding.UnreadablePart, File: f.Name})
		case part == nil || part.Profile.Kind != model.Sampled:
			next.left.Add(finding.Finding{Kind: finding.UnsampledPart, File: f.Name})
		default:
			next.parts, names = append(next.parts, &part.Result), append(names, f.Name)
		}
	}
	if len(next.parts) == 0 {
		return nil, errors.New("there is nothing to merge: none of the recordings is a readable profile")
	}
	if title == "" {
		if title = names[0]; len(names) > 1 {
			title = fmt.Sprintf("%s%d recordings", commonFolder(names), len(names))
		}
	}
	for _, m := range s.mergers {
		if m.result.Profile.Name == title && slices.Equal(m.parts, next.parts) && len(m.left) == len(next.left) {
			return m.result, nil
		}
	}
	merged, err := name.Merge(ctx, title, next.parts)
	if err != nil {
		return nil, err
	}
	merged.Profile.Warnings = slices.Concat(next.left, merged.Profile.Warnings)
	merged.Profile.Mentioned = append(merged.Profile.Mentioned, next.left.Files()...)
	next.result = &Result{Result: merged}
	s.mergers = append(slices.Clone(s.mergers[max(len(s.mergers)+1-maxMergers, 0):]), next)
	return next.result, nil
}

func (s *Session) toMerge(recordings []string) (files []*catalog.File, err error) {
	if len(recordings) == 0 {
		files = slices.DeleteFunc(s.readable(), func(f *catalog.File) bool { return formats.Of(f).Capture != model.Sampled })
		if len(files) == 0 && len(s.readable()) == 0 {
			return nil, ErrNoRecording
		} else if len(files) > 1 && rank(files[0]) == rank(files[1]) {
			best := rank(files[0])
			files = slices.DeleteFunc(files, func(f *catalog.File) bool { return rank(f) != best })
		}
		return files, nil
	}
	seen := map[string]bool{}
	for _, name := range recordings {
		f := s.current.library.File(name)
		if f == nil || !f.Is(catalog.Recording) {
			return nil, fmt.Errorf("%w under the name %s", ErrNoRecording, name)
		}
		if !seen[name] {
			files, seen[name] = append(files, f), true
		}
	}
	return files, nil
}
