package match

import (
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// Nearness ranks a file by how near to the recording it was dropped: by the folders that they share, and then by lying right there.
func (m *Matcher) Nearness(f *catalog.File) int {
	if f.Ticket() == catalog.StoreTicket {
		return -1
	}
	a, b := strings.Split(path.Dir(m.File.Name), "/"), strings.Split(path.Dir(f.Name), "/")
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return 2*shared + Score(shared == len(b))
}

// Nearest returns those of the files that were dropped nearest to the recording.
func (m *Matcher) Nearest(files []*catalog.File) (found []*catalog.File) {
	best := 0
	for _, f := range files {
		if near := m.Nearness(f); near > best {
			best, found = near, []*catalog.File{f}
		} else if near == best {
			found = append(found, f)
		}
	}
	return found
}

// Score turns a merit into a part of a rank.
func Score(good bool) int {
	if good {
		return 1
	}
	return 0
}
