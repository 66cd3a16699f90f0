package pprof

import (
	"bytes"
	"regexp"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// Detect reports whether a file starts like a profile. The protocol buffer form has no magic number.
func Detect(head []byte) bool {
	_, _, binary := legacyBinary(head)
	return binary || isLegacyText(head) || isProtobuf(head)
}

// legacyBinary reads gperftools' header, the words 0, 3, a version of 0 or 1 and a period, in any width and byte order.
func legacyBinary(head []byte) (samples cursor.Cursor, width int, ok bool) {
	for _, order := range []cursor.Order{cursor.Little, cursor.Big} {
		for _, width := range []int{4, 8} {
			c := cursor.New("header", head, order)
			count, words, version, period, padding := c.Uint(width), c.Uint(width), c.Uint(width), c.Uint(width), c.Uint(width)
			if count == 0 && words == 3 && version <= 1 && period > 0 && padding == 0 {
				return c, width, true
			}
		}
	}
	return samples, 0, false
}

var legacyHeading = regexp.MustCompile(`^(heap profile: *\d+:|--- (heapz|contentionz|threadz|Thread [0-9a-f]+|mutex:|contention:)|\S+ profile: total \d+)`)

func isLegacyText(head []byte) bool {
	for line := range bytes.Lines(head) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return legacyHeading.Match(line[:min(len(line), 256)]) // the "line" may be a whole binary profile
		}
	}
	return false
}

// Wire types, and the fields of profile.proto.
const (
	wireNumber = 0
	wireBytes  = 2

	messageFields = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<11
	stringTable   = 6
	comments      = 13
	lastField     = 15
	fieldsToTry   = 64
)

// isProtobuf checks that the first fields have the numbers and types of a profile's, and that its messages are well formed.
func isProtobuf(head []byte) bool {
	c := cursor.New("profile", head, cursor.Little)
	evidence := 0
	for i := 0; i < fieldsToTry && c.Len() > 0; i++ {
		tag := c.ULEB()
		field, wire := tag>>3, tag&7
		switch {
		case field == 0 || field > lastField:
			return false
		case messageFields>>field&1 != 0:
			message := c.Sub(c.ULEB())
			if c.Err() == nil && (wire != wireBytes || !isMessage(message)) {
				return false
			}
			if c.Err() == nil {
				evidence++
			}
		case wire == wireBytes && (field == stringTable || field == comments):
			if text := c.Bytes(c.ULEB()); text != nil && (evidence > 0 || len(text) == 0) { // the first string is empty
				evidence++
			}
		case wire == wireNumber && field != stringTable:
			c.ULEB()
		default:
			return false
		}
	}
	return evidence >= 3
}

func isMessage(c cursor.Cursor) bool {
	for c.Len() > 0 {
		tag, value := c.ULEB(), c.ULEB()
		if tag>>3 == 0 || tag>>3 > lastField || tag&7 != wireNumber && tag&7 != wireBytes {
			return false
		}
		if tag&7 == wireBytes {
			c.Skip(value)
		}
	}
	return c.Err() == nil
}
