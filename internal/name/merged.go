package name

import (
	"context"

	"github.com/symdrop/symdrop/internal/merge"
)

// Merge makes one result of several. Its places lead back to the files of the recordings that they came from.
func Merge(ctx context.Context, name string, results []*Result) (merged Result, err error) {
	parts := make([]merge.Part, len(results))
	for i, r := range results {
		parts[i] = merge.Part{Profile: r.Profile, Declarations: r.declarations}
		for _, refusal := range r.Refused {
			merged.Refused.Add(refusal)
		}
	}
	merged.parts = results
	merged.Profile, merged.origins, err = merge.Profiles(ctx, name, parts)
	return merged, err
}
