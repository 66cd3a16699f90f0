package dwarf

import (
	"cmp"
	"hash/crc32"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A declaredIn is a name whose file is still a number in its unit's line table.
type declaredIn struct {
	name *name
	file uint32
}

// hashFiles gives the unit's names their files, once its line table is read. Names that come from other units get none.
func (n *namer) hashFiles(lines *lineTable) {
	hashes := map[uint32]uint32{}
	for _, d := range n.declared {
		hash, known := hashes[d.file]
		if !known {
			file := lines.path(d.file)
			if strings.HasPrefix(path.Ext(file), ".h") { // units reach one header by different paths
				file = path.Base(file)
			}
			hash = crc32.ChecksumIEEE([]byte(file))
			hashes[d.file] = hash
		}
		d.name.file = hash
	}
}

func (n *name) declaration() (d model.Declaration) {
	for i := 0; i < maxChain && n != nil && (d.Line == 0 || d.File == 0); i, n = i+1, n.origin {
		d = model.Declaration{Line: cmp.Or(d.Line, n.line), File: cmp.Or(d.File, n.file)}
	}
	if d.Line == 0 {
		d.File = 0
	}
	return d
}
