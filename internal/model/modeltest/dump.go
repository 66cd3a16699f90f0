// Package modeltest writes recordings as text, so that a reader's test can state what it expects in a few lines.
package modeltest

import (
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// Stacks returns a line for each sample: its frames leaf first, and the reason if it is cut.
func Stacks(r *model.Recording) []string {
	lines := make([]string, r.Samples.Len())
	for i := range lines {
		stack := r.Samples.At(i).Stack
		var words []string
		for _, id := range r.Stacks.Locations(stack) {
			words = append(words, Location(r, id))
		}
		if end := r.Stacks.End(stack); end.Cut() {
			words = append(words, "("+end.String()+")")
		}
		lines[i] = strings.Join(words, " ")
	}
	return lines
}

// Location writes one frame as "name+0x4/0x20", "module+0xOFFSET" or "0xADDRESS".
// A "?" before it marks a guess, and a "^" after it a return address.
func Location(r *model.Recording, id model.LocationID) string {
	location := r.Locations[id]
	given, mapping := r.Givens[location.Given], r.Mappings[location.Mapping]
	var text string
	switch {
	case len(given.Calls) > 0:
		names := make([]string, len(given.Calls))
		for i, call := range given.Calls {
			names[i] = call.Symbol
		}
		text = strings.Join(names, "<")
	case given.Size != 0:
		text = fmt.Sprintf("%s+%#x/%#x", given.Symbol, given.Offset, given.Size)
	case given.HasOffset:
		text = fmt.Sprintf("%s+%#x", given.Symbol, given.Offset)
	case given.Symbol != "":
		text = given.Symbol
	case location.Mapping != 0:
		text = fmt.Sprintf("%s+%#x", r.Modules[mapping.Module].Name(), location.Address-mapping.Start+mapping.Offset)
	default:
		text = fmt.Sprintf("%#x", location.Address)
	}
	if location.Flags&model.Inexact != 0 {
		text = "?" + text
	}
	if location.Flags&model.Return != 0 {
		text += "^"
	}
	return text
}
