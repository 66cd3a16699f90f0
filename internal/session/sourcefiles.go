package session

import (
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
)

var sourceSuffixes = strings.Fields(".c .h .cc .hh .cpp .hpp .cxx .hxx .inc .inl .ipp .tcc .s .asm .rs .go .zig .d .f .f90 .swift .java .kt .js .ts .py")

// isSourceCode reports whether a file of no known format is named as source code is. It decides only how the file is described.
func isSourceCode(f *catalog.File) bool {
	return f.Format == nil && f.Archive == "" && slices.Contains(sourceSuffixes, strings.ToLower(path.Ext(f.Base)))
}

// addSourceUses marks the files in which a named recording's frames lie. It needs the lock.
func (s *Session) addSourceUses(uses match.Uses, st *state) {
	if st.result == nil || len(s.current.byBase) == 0 {
		return
	}
	seen := map[string]bool{"": true}
	for i := range st.result.Profile.Places {
		for _, frame := range st.result.Profile.Places[i].Frames {
			if seen[frame.File] {
				continue
			}
			seen[frame.File] = true
			for _, f := range s.current.sourcesOf(frame.File, st.file.Ticket()) {
				uses[f.ID()] = match.Use{Used: true, Note: finding.Finding{Kind: finding.SourceOfFrames}}
			}
		}
	}
}

// sourcesOf returns those of a ticket's files that fit a source file's path best.
func (s *snapshot) sourcesOf(sourcePath string, ticket int) []*catalog.File {
	namesakes := slices.Clone(s.byBase[path.Base(sourcePath)])
	return longestEnding(sourcePath, slices.DeleteFunc(namesakes, func(f *catalog.File) bool { return f.Ticket() != ticket }))
}
