package export

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// writeUnverified lists the modules whose names no build-id vouches for, if there are any.
func writeUnverified(out *output, p *model.Profile, summary *view.Summary, maxModules int) {
	modules := summary.Unverified(p)
	if len(modules) > 0 {
		out.printf("\nUnverified, for lack of a build-id:\n")
	}
	for _, m := range modules[:min(len(modules), maxModules)] {
		out.printf("  %s\n", escape.Terminal(fmt.Sprintf("%s from %s: %s", m.Label, strings.Join(m.Files, ", "), m.Unverified())))
	}
	if left := len(modules) - maxModules; left > 0 {
		out.printf("  The missing format also lists %s.\n", plural(left, "lighter module"))
	}
}

// writeTextWithDoubts ends the text with what is unverified in it.
func writeTextWithDoubts(ctx context.Context, out *output, r request) error {
	if err := writeText(ctx, out, r); err != nil {
		return err
	}
	summary, err := view.Summarize(ctx, r.Selection)
	if err == nil {
		writeUnverified(out, r.Profile, summary, math.MaxInt)
	}
	return err
}

// writeNothingToDrop stands in for the list of missing files when there is no advice to give.
func writeNothingToDrop(out *output, summary *view.Summary) {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(summary.Unnamed)) {
		reasons = append(reasons, fmt.Sprintf("%d %s", summary.Unnamed[reason], reason))
	}
	if reasons == nil {
		out.printf("No file is missing.\n")
		return
	}
	out.printf("Some frames have no name (%s), and nothing says which file would name them.\n", strings.Join(reasons, ", "))
}
