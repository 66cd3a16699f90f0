package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// findEvent finds an event by what people type for it: context-switches for context-switches/period=1/,
// cycles for cycles:u or cpu_core/cycles/, and sched_switch for sched:sched_switch.
func findEvent(p *model.Profile, names []string, typed string) (int, error) {
	isSeparator := func(r rune) bool { return strings.ContainsRune("/:,", r) }
	for _, fits := range []func(name string) bool{
		func(name string) bool { return model.SameEvent(name, typed) },
		func(name string) bool {
			return strings.EqualFold(name, typed) || slices.ContainsFunc(strings.FieldsFunc(name, isSeparator), func(word string) bool {
				return model.SameEvent(strings.ToLower(word), strings.ToLower(typed))
			})
		},
	} {
		var found []string
		for i, event := range p.Events {
			if fits(event.Name) {
				found = append(found, names[i])
			}
		}
		if len(found) == 1 {
			return slices.Index(names, found[0]), nil
		} else if len(found) > 1 {
			return 0, fmt.Errorf("the event %q may mean any of %q", typed, found)
		}
	}
	return 0, fmt.Errorf("no event is called %q; the recording has %q", typed, names)
}
