package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// leastChange is the least that shows in a figure with one decimal.
const leastChange = 0.0005

func writeCompare(ctx context.Context, out *output, r request) error {
	baseline := r.job.Baseline
	if baseline == nil {
		return errors.New("compare needs a second recording: name it with --baseline")
	}
	// Functions are paired by their real names.
	after, err := view.Select(ctx, r.job.Profile, r.Query)
	if err != nil {
		return err
	}
	before, err := view.Select(ctx, baseline, after.ForBaseline(baseline))
	if err != nil {
		return err
	}
	sides := [2]*view.Selection{before, after}
	if r.job.Swapped {
		sides = [2]*view.Selection{after, before}
	}
	changes, err := view.Compare(ctx, sides[0], sides[1], "")
	if err != nil {
		return err
	}
	if r.job.Scrub {
		after.UseScrubbed(r.Profile)
		before.UseScrubbed(r.Profile.Saved.Baseline)
	}
	if before, after = sides[0], sides[1]; writeSides(out, before, after) {
		writeChanges(out, before, after, changes)
	}
	return nil
}

// writeSides reports whether both have samples.
func writeSides(out *output, before, after *view.Selection) bool {
	for i, s := range []*view.Selection{before, after} {
		name := title(s.Profile)
		if title(before.Profile) == title(after.Profile) {
			name = s.Profile.Name
		}
		out.printf("%s %s\n", []string{"Before:", "After: "}[i], escape.Terminal(withFilters(name+": "+amount(s), s.Filters())))
	}
	was, is := before.Profile.Events[before.Event], after.Profile.Events[after.Event]
	switch {
	case before.Samples == 0 || after.Samples == 0:
		out.printf("One side has no samples, so there is nothing to compare.\n")
		return false
	case !model.SameEvent(was.Name, is.Name):
		out.printf("The two measure different events, so their shares may not be comparable.\n")
	case was.Unit == is.Unit && before.Total > 0:
		out.printf("The whole weight changed by %+.1f%%. ", 100*float64(after.Total-before.Total)/float64(before.Total))
	}
	out.printf("Each figure is a share of its own recording, and a change is in percentage points.\n")
	return true
}

// writeChanges lists the greatest changes in own share, and then the callers whose total changed much.
func writeChanges(out *output, before, after *view.Selection, changes []view.Change) {
	own := func(c view.Change) float64 { return c.SelfAfter - c.SelfBefore }
	total := func(c view.Change) float64 { return c.TotalAfter - c.TotalBefore }
	changes = slices.DeleteFunc(changes, func(c view.Change) bool { return max(math.Abs(own(c)), math.Abs(total(c))) < leastChange })
	if len(changes) == 0 {
		out.printf("\nNo function's share changed.\n")
		return
	}
	names := func(c view.Change) []string {
		s := after
		if c.Gone {
			s = before
		}
		name := tableName(s, c.Function, c.Traits)
		if c.Summed {
			name = elide(view.ShortName(&s.Profile.Functions[c.Function]), maxName)
		}
		return []string{moduleLabel(s, c.Function), name}
	}
	slices.SortFunc(changes, func(a, b view.Change) int {
		if order := cmp.Or(cmp.Compare(math.Abs(own(b)), math.Abs(own(a))), cmp.Compare(math.Abs(total(b)), math.Abs(total(a)))); order != 0 {
			return order
		}
		return cmp.Or(slices.Compare(names(a), names(b)), cmp.Compare(own(b), own(a)))
	})
	rows := [][]string{{"Self change", "Before", "After", "Total change", "Module", "Function"}}
	for i, c := range changes {
		if i < topRows || math.Abs(total(c)) >= callerShare && len(rows) <= 2*topRows {
			rows = append(rows, append([]string{points(own(c)), percent(c.SelfBefore), percent(c.SelfAfter), points(total(c))}, names(c)...))
		}
	}
	out.printf("\n")
	writeColumns(out, 4, rows)
	if left := len(changes) + 1 - len(rows); left > 0 {
		out.printf("Not listed: %s that changed less.\n", plural(left, "function"))
	}
}

func points(change float64) string {
	if math.Abs(change) < leastChange {
		return "0.0"
	}
	return fmt.Sprintf("%+.1f", 100*change)
}
