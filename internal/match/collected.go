package match

import (
	"context"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// collectedCopies is the collector's list: for each path and inode that a living process still had mapped, the names of its copies.
type collectedCopies map[collectedFile][]string

type collectedFile struct {
	path  string
	inode uint64
}

// Each line is "PID INODE BUILD-ID files/DEVICE-INODE/PATH".
func readCollected(_ context.Context, data source.Source) (collectedCopies, error) {
	const maxList = 64 << 20
	text, err := io.ReadAll(textfile.Decode(io.NewSectionReader(data, 0, min(data.Size(), maxList))))
	copies := collectedCopies{}
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 4)
		if parts := strings.SplitN(fields[len(fields)-1], "/", 3); len(fields) == 4 && len(parts) == 3 {
			inode, _ := strconv.ParseUint(fields[1], 10, 64)
			key := collectedFile{"/" + parts[2], inode}
			copies[key] = append(copies[key], fields[3])
		}
	}
	return copies, err
}

// collectedCopy returns the copy that the collector script took of a module's very file, or nil.
// Files in different containers may have the same inode too; then the device in the copy's folder decides.
func (l *Library) collectedCopy(ctx context.Context, m model.Module) *catalog.File {
	const minorBits, lowMinorBits = 32, 8
	major, minor := m.Device>>minorBits, m.Device&(1<<minorBits-1)
	device := "files/" + strconv.FormatUint(minor&0xff|major<<lowMinorBits|minor>>lowMinorBits<<20, 10) + "-"
	found, onDevice := map[catalog.ID]bool{}, map[catalog.ID]bool{}
	for _, list := range l.byKind[catalog.CollectorList] {
		copies, _ := l.collected.get(ctx, list, readCollected)
		for _, name := range copies[collectedFile{m.FilePath(), m.Inode}] {
			if f := l.byName[path.Join(path.Dir(list.Name), name)]; f != nil && m.Inode != 0 {
				if found[f.ID()] = true; strings.HasPrefix(name, device) {
					onDevice[f.ID()] = true
				}
			}
		}
	}
	// Where files share a path, a lone line may be that of another container with the same inode, whose twin has exited.
	if m.Ambiguous || len(found) > 1 {
		found = onDevice
	}
	for id := range found {
		if len(found) == 1 {
			return l.byID[id]
		}
	}
	return nil
}
