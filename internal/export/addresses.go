package export

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/model"
)

// addressMark stands for an address in a place's text. Escaped text never holds it.
const addressMark = 0

// A placeCache writes places with their addresses as they were recorded.
// Processes that loaded a file at different addresses share its places, so the address cannot be part of the cached text.
type placeCache struct {
	p      *model.Profile
	texts  *textCache[model.LocationID]
	format func(out []byte, address uint64) []byte
	shifts []knownShift // by mapping, for the latest process: a map lookup for each frame would be slow

	text, address []byte
}

type knownShift struct {
	shift uint64
	pid   int32
	known bool
}

func newPlaceCache(p *model.Profile, encode func([]byte, model.LocationID) []byte, format func([]byte, uint64) []byte) *placeCache {
	return &placeCache{p: p, texts: newTextCache(len(p.Places), encode), format: format, shifts: make([]knownShift, len(p.Mappings))}
}

func (c *placeCache) appendTo(out []byte, id model.LocationID, pid int32) []byte {
	place := &c.p.Places[id]
	latest := &c.shifts[place.Mapping]
	if !latest.known || latest.pid != pid {
		*latest = knownShift{c.p.Shifts.Address(pid, place) - place.Address, pid, true}
	}
	c.text, c.address = c.texts.appendTo(c.text[:0], id), c.format(c.address[:0], place.Address+latest.shift)
	for text := c.text; ; {
		at := bytes.IndexByte(text, addressMark)
		if at < 0 {
			return append(out, text...)
		}
		out, text = append(append(out, text[:at]...), c.address...), text[at+1:]
	}
}
