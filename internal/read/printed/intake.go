package printed

import (
	"fmt"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A profile in text is streamed, so only what is kept of it has limits. An hour of 100 busy processors at 49 Hz is within them.
const (
	maxSamples = 20 << 20
	maxKept    = 1 << 30
)

// What is kept for a frame of a distinct stack, and for a distinct name beside its text, in bytes.
const (
	FrameSize = 8
	NameSize  = 400
)

// An Intake counts what the reader of a profile in text has kept, and the lines that it had to skip. Its zero value is ready.
type Intake struct {
	Count, First, Last int // of the skipped lines
	kept               budget.Budget
}

// Skip counts a line that could not be read.
func (in *Intake) Skip(line int) {
	if in.Count, in.Last = in.Count+1, line; in.Count == 1 {
		in.First = line
	}
}

// Warn adds a warning about the skipped lines, if there are any.
func (in *Intake) Warn(warnings *finding.List, kind finding.Kind, file string) {
	if in.Count > 0 {
		warnings.Add(finding.Finding{Kind: kind, File: file, Count: int64(in.Count), At: int64(in.First)})
	}
}

// Keep counts some bytes of memory.
func (in *Intake) Keep(size int) { in.kept.Spend(int64(size)) }

// Intern adds a stack, and counts it if it is new.
func (in *Intake) Intern(stacks *model.Stacks, locations []model.LocationID) model.StackID {
	known := stacks.Len()
	id := stacks.Intern(locations, model.AsRecorded)
	in.Keep((stacks.Len() - known) * (len(locations) + 4) * FrameSize)
	return id
}

// Err returns an error once the profile is beyond a limit.
func (in *Intake) Err(samples int) error {
	switch {
	case samples > maxSamples:
		return fmt.Errorf("it has more than %d samples, which is the limit for a profile in text", maxSamples)
	case in.kept < -maxKept:
		return fmt.Errorf("its distinct names and stacks need more than %d MiB, which is the limit for a profile in text", maxKept>>20)
	}
	return nil
}
