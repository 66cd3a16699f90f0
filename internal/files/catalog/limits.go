package catalog

import (
	"errors"
	"fmt"

	"github.com/symdrop/symdrop/internal/files/unpack"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// limits are described in docs/archives.md. Tests use smaller ones.
type limits struct {
	unpack.Limits

	// The rest hold for each dropped file, with all that is nested in it.
	maxDepth     int
	maxMembers   int
	maxNameBytes int64
	// These two grow with the size of the dropped file.
	maxUnpacked, maxUnrecognised func(size int64) int64
}

var defaultLimits = limits{
	// With a program's inflated sections on top, scratch space stays under 1 GiB.
	Limits:          unpack.Limits{Chunk: unpack.MaxChunk, Budget: 832 * mib, Reserve: 64 * mib},
	maxDepth:        12,
	maxMembers:      500_000,
	maxNameBytes:    96 * mib,
	maxUnpacked:     growing(gib, 1000),
	maxUnrecognised: growing(512*mib, 100),
}

func growing(base, ratio int64) func(size int64) int64 {
	const maxBytes = 128 * gib
	return func(size int64) int64 { return min(base+ratio*min(size, maxBytes), maxBytes) }
}

// A limitError is the refusal of something too large.
type limitError string

func (e limitError) Error() string { return string(e) + ": unpack it and add only what is needed" }

func limitErrorf(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}
