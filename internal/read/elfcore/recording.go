package elfcore

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind"
)

// A Space is the code in a dump.
type Space interface {
	unwind.Space
	// Location adds a frame to the recording.
	Location(unwind.Frame) model.LocationID
}

// A Stack is one stack to be walked.
type Stack struct {
	Thread    model.Thread
	CPU       int16
	Registers unwind.Registers
}

// A Walk is what the stacks of one dump share.
type Walk struct {
	Walker   unwind.Walker
	Memory   unwind.Memory
	Space    Space
	FileSize int64
}

// AddSamples walks each stack and adds it as a sample.
func (w *Walk) AddSamples(ctx context.Context, b *model.Builder, stacks []Stack) error {
	// Real stacks do not overlap, so that even compressed they take more than a byte a frame.
	budget := w.FileSize + unwind.MaxFrames
	var frames []unwind.Frame
	var locations []model.LocationID
	for i, stack := range stacks {
		if err := task.Report(ctx, task.Step{Action: finding.WalkingStacks}, int64(i), int64(len(stacks))); err != nil {
			return err
		}
		if budget < 0 {
			b.Warnings.Add(finding.Finding{Kind: finding.TooManyFrames, Count: int64(len(stacks) - i)})
			break
		}
		var end model.End
		frames, end = w.Walker.Walk(frames[:0], &stack.Registers, w.Memory, w.Space)
		budget -= int64(len(frames))
		locations = locations[:0]
		for _, frame := range frames {
			locations = append(locations, w.Space.Location(frame))
		}
		b.Samples.Append(model.Sample{Weight: 1, Stack: b.Stacks.Intern(locations, end), Thread: b.AddThread(stack.Thread), CPU: stack.CPU})
	}
	return ctx.Err()
}
