package procfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
)

const maxModules = 100_000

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
	// An address that the file's end has cut would place the module elsewhere.
	hasStart = hasStart && (start == 0 || len(fields[5]) == len("0x")+16 || len(fields[5]) == len("0x")+8 && start < 0xffff0000)
	return Region{string(fields[0]), start, start + min(size, ^start)}, hasSize && hasStart
}

// A ModuleList is /proc/modules.
type ModuleList struct {
	Regions []Region        // in order of address; they do not overlap
	Warning finding.Finding // if lines were skipped; its File is for the caller to fill in
}

// ReadModules reads /proc/modules.
func ReadModules(ctx context.Context, src source.Source) (ModuleList, error) {
	var regions []Region
	var skipped skips
	hidden := false
	lines := textfile.NewReader(ctx, src, task.Step{})
	for line := range lines.Lines {
		switch region, ok := parseModule(line.Body); {
		case !ok:
			skipped.add(line, bytes.Contains(line.Body, []byte(" Live")))
		case region.Start == 0:
			hidden = true
		case len(regions) == maxModules:
			return ModuleList{}, fmt.Errorf("it lists more than %d modules", maxModules)
		default:
			regions = append(regions, region)
			skipped.confirm()
		}
	}
	switch {
	case lines.Err() != nil:
		return ModuleList{}, lines.Err()
	case len(regions) > 0:
		return ModuleList{clipRegions(regions), skipped.warning(finding.ModulesSkipped)}, nil
	case hidden:
		return ModuleList{}, ErrHidden
	}
	return ModuleList{}, errors.New("it lists no modules")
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
