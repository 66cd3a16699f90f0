package catalog

import (
	"errors"
	"fmt"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// limits are described in docs/archives.md. Tests use smaller ones.
type limits struct {
	chunk   int64 // the unit in which unpacked data is kept
	budget  int64 // of scratch space; with a program's inflated sections on top it stays under 1 GiB
	reserve int64 // the part of the budget that kept files leave to what streams by

	// The rest hold for each dropped file, with all that is nested in it.
	depth        int
	members      int
	nameBytes    int64
	unpacked     allowance
	unrecognised allowance
}

var defaultLimits = limits{
	chunk:        2 * mib,
	budget:       832 * mib,
	reserve:      64 * mib,
	depth:        12,
	members:      500_000,
	nameBytes:    96 * mib,
	unpacked:     allowance{base: 1 * gib, ratio: 1000, most: 128 * gib},
	unrecognised: allowance{base: 512 * mib, ratio: 100, most: 128 * gib},
}

// An allowance is how much a dropped file may unpack to.
type allowance struct{ base, ratio, most int64 }

func (a allowance) of(dropped int64) int64 { return min(a.base+a.ratio*min(dropped, a.most), a.most) }

// A limitError is the refusal of something too large.
type limitError string

func (e limitError) Error() string { return string(e) + ": unpack it and add only what is needed" }

func limitErrorf(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}
