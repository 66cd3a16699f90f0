package procfs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A Region is where a kernel module was loaded.
type Region struct {
	Name       string
	Start, End uint64
}

// IsModules reports whether a file starts like /proc/modules.
func IsModules(head []byte) bool {
	return textfile.Mostly(head, func(line []byte) bool {
		_, ok := parseModule(line)
		return ok
	})
}

// parseModule reads "NAME SIZE USERS DEPENDENTS STATE 0xADDRESS (TAINT)".
func parseModule(line []byte) (Region, bool) {
	var fields [6][]byte
	for i := range fields {
		fields[i], line = textfile.Field(line)
	}
	if state := string(fields[4]); state != "Live" && state != "Loading" && state != "Unloading" {
		return Region{}, false
	}
	size, hasSize := textfile.Decimal(fields[1])
	start, hasStart := textfile.Hex(fields[5])
	if string(fields[5]) == "0x" { // some 4.x kernels print a hidden address as "0x      (null)"
		hasStart = true
	}
	return Region{string(fields[0]), start, start + min(size, ^start)}, hasSize && hasStart
}

// ReadModules reads /proc/modules. The regions are in order of address and do not overlap.
func ReadModules(ctx context.Context, src source.Source) ([]Region, error) {
	var regions []Region
	hidden := false
	lines := textfile.NewReader(ctx, src, task.Step{})
	for line := range lines.Lines {
		switch region, ok := parseModule(line.Body); {
		case ok && region.Start == 0:
			hidden = true
		case ok:
			regions = append(regions, region)
		}
	}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case len(regions) > 0:
		return clipRegions(regions), nil
	case hidden:
		return nil, ErrHidden
	}
	return nil, errors.New("it lists no modules")
}

// clipRegions sorts regions and ends each where the next starts.
// From Linux 6.4 a module's size includes its data, which lies elsewhere.
func clipRegions(regions []Region) []Region {
	slices.SortFunc(regions, func(a, b Region) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Name, b.Name)) })
	regions = slices.Compact(regions)
	for i := 1; i < len(regions); i++ {
		regions[i-1].End = min(regions[i-1].End, regions[i].Start)
	}
	return regions
}
