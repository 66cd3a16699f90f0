package session

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/files/catalog"
)

const maxSourceFile = 32 << 20

// A SourceTie is the error that several different files fit a source file's path equally well. It has their names.
type SourceTie []string

func (t SourceTie) Error() string { return strings.Join(t, " and ") + " fit equally well, and differ" }

// Source returns the text in a recording's ticket whose name shares the longest ending with a source file's path,
// or else a saved report's copy. The name is "" if there is none.
func (s *Session) Source(ctx context.Context, recording, sourcePath string) (name string, lines []string, err error) {
	s.mu.Lock()
	ticket := 0
	if f := s.current.library.File(recording); f != nil {
		ticket = f.Ticket()
	}
	best := s.current.sourcesOf(sourcePath, ticket)
	for _, report := range s.current.library.Ticket(ticket).OfKind(catalog.Recording) {
		if st := s.states[report.ID()]; st != nil && st.result != nil && st.result.Profile.Sources[sourcePath] != nil {
			name, lines = report.Name, st.result.Profile.Sources[sourcePath]
		}
	}
	s.mu.Unlock()

	var text string
	for i, f := range best {
		own, err := readText(ctx, f)
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if i == 0 {
			name, text, lines = f.Name, own, strings.Split(own, "\n")
		} else if own != text {
			return "", nil, tieOf(best)
		}
	}
	return name, lines, nil
}

func tieOf(files []*catalog.File) (tie SourceTie) {
	for _, f := range files {
		tie = append(tie, f.Name)
	}
	return tie
}

func longestEnding(sourcePath string, candidates []*catalog.File) (best []*catalog.File) {
	folders := func(name string) []string {
		parts := strings.Split(path.Dir(name), "/")
		slices.Reverse(parts)
		return parts
	}
	wanted, longest := folders(sourcePath), 0
	for _, f := range candidates {
		own, shared := folders(f.Name), 0
		for shared < min(len(own), len(wanted)) && own[shared] == wanted[shared] {
			shared++
		}
		if shared > longest {
			best, longest = nil, shared
		}
		if shared == longest {
			best = append(best, f)
		}
	}
	return best
}

func readText(ctx context.Context, f *catalog.File) (string, error) {
	data, err := f.Open(ctx)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(textfile.Decode(io.NewSectionReader(data, 0, min(data.Size(), maxSourceFile))))
	unix := strings.ReplaceAll(string(text), "\r\n", "\n")
	return strings.TrimSuffix(unix, "\n"), err
}
