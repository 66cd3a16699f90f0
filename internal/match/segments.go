package match

import (
	"debug/elf"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// judgeMappings holds the sizes of a module's mappings against a file's segments. One that agrees is enough, since
// a program may split the others. A debug file has its segments' sizes, but not their offsets.
func judgeMappings(clues []clue, segments []elffile.Segment, hasOffsets bool) outcome {
	worst, seen := silent, map[*model.Mapping]bool{}
	for _, c := range clues {
		if seen[c.mapping] {
			continue
		}
		seen[c.mapping] = true
		own := judgeMapping(*c.mapping, segments, hasOffsets)
		if own == fits {
			return fits
		}
		worst = max(worst, own)
	}
	return worst
}

func judgeMapping(m model.Mapping, segments []elffile.Segment, hasOffsets bool) outcome {
	const hugePage = 2 << 20 // text that was moved onto such pages has their bounds
	size, result := m.End-m.Start, silent
	if m.Virtual || m.End <= m.Start || size%pageSize != 0 || m.End%hugePage == 0 {
		return silent
	}
	for _, s := range segments {
		for _, page := range []uint64{pageSize, 4 * pageSize, 16 * pageSize} {
			if s.Type != elf.PT_LOAD || s.Flags&elf.PF_X == 0 || (m.Start|m.End)%page != 0 || hasOffsets && s.Offset&^(page-1) != m.Offset {
				continue
			}
			switch own := (s.Address+s.MemorySize+page-1)&^(page-1) - s.Address&^(page-1); {
			case size == own:
				return fits
			case size < own:
				result = max(result, doubted)
			case m.Offset != 0: // a loader first maps the whole file as its first segment
				result = max(result, doubted+outcome(Score(hasOffsets)))
			}
		}
	}
	return result
}
