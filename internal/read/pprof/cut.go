package pprof

import (
	"bytes"
	"regexp"

	"github.com/symdrop/symdrop/internal/finding"
)

// gperftoolsHeading starts the heap profiles that end with a memory map. Go's have none.
var gperftoolsHeading = regexp.MustCompile(`^\s*heap profile:.*@ *(heapprofile|heap_v2|growth)`)

// wholePart returns a legacy profile without a record or line that its end cuts through, and what was lost.
// The library would take what is there for the whole.
func wholePart(data []byte) (whole []byte, loss finding.Kind) {
	if c, width, ok := legacyBinary(data); ok {
		for {
			start := c.Pos()
			count, depth := c.Uint(width), c.Uint(width)
			c.Skip(uint64(c.Count(depth, width) * width))
			switch {
			case c.Err() != nil:
				return data[:start], finding.ProfileCutInSamples
			case count == 0 && depth == 1 && c.Len() == 0: // Go's first profiles end here
				return data, ""
			case count == 0 && depth == 1: // the memory map follows
				return wholeMap(data, c.Pos())
			}
		}
	}
	if isProtobuf(data) {
		return data, ""
	}
	if _, memoryMap, found := bytes.Cut(data, []byte("MAPPED_LIBRARIES:")); found {
		return wholeMap(data, len(data)-len(memoryMap))
	}
	if gperftoolsHeading.Match(data[:min(len(data), 256)]) && !bytes.Contains(data, []byte("--- Memory map")) {
		return data[:bytes.LastIndexByte(data, '\n')+1], finding.ProfileCutInSamples
	}
	return data, ""
}

// wholeMap checks the memory map that starts at an offset.
func wholeMap(data []byte, start int) ([]byte, finding.Kind) {
	end := start + bytes.LastIndexByte(data[start:], '\n') + 1
	if len(bytes.TrimSpace(data[end:])) == 0 && len(bytes.TrimSpace(data[start:end])) > 0 {
		return data, ""
	}
	return data[:end], finding.ProfileCutInMap
}
