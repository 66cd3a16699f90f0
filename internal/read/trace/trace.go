// Package trace finds stacks in text: kernel logs, the output of tracers, crash reports and lists of addresses.
//
// Each family of shapes has a file. One text may mix them, and whatever is not a frame is kept as it is.
package trace

import (
	"context"
	"errors"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
)

// The whole text is kept, to be shown with the names added.
const (
	maxBytes = 256 << 20
	maxLines = 4 << 20
)

// Read reads a text trace.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	tooLong := fmt.Errorf("a text trace may have %d MiB and %d lines; cut out the part with the stacks", maxBytes>>20, maxLines)
	if in.Data.Size() > maxBytes {
		return nil, tooLong
	}
	b := model.NewBuilder("text trace", model.Trace)
	p := newParser()
	cut := 0
	lines := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	for l := range lines.Lines {
		if l.Number > maxLines {
			return nil, tooLong
		}
		if l.Cut {
			cut++
		}
		text := string(l.Text)
		b.Text = append(b.Text, text)
		p.lines = append(p.lines, newLine(text, l.Body))
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if cut > 0 {
		b.Warnings.Add(finding.Finding{Kind: finding.LongLines, Total: textfile.MaxLine >> 20, Count: int64(cut)})
	}

	r := newRecorder(b, &placer{in: in})
	if err := p.parse(ctx, func(s *stack) error { return r.addStack(ctx, s) }); err != nil {
		return nil, err
	}
	if b.Samples.Len() == 0 {
		return nil, errors.New("it holds no stacks of a known shape")
	}
	b.Facts.Crash = p.crash
	p.log.boots.apply(b)
	r.markAmbiguous()
	b.Warnings = append(b.Warnings, r.placer.warnings()...)
	return b.Recording, nil
}

// ScanKernelLog adds a location for each frame in a recording's Text, which is the kernel log of one boot. It adds no samples.
// It sets Facts.Crash and Facts.KernelRelease from the log if they are empty.
func ScanKernelLog(ctx context.Context, b *model.Builder) error {
	p := newParser()
	for _, text := range b.Text {
		p.lines = append(p.lines, newLine(text, nil))
	}
	r := newRecorder(b, nil)
	err := p.parse(ctx, func(s *stack) error {
		for _, f := range s.frames {
			if f.inKernel() {
				r.addFrame(f, nil)
			}
		}
		return nil
	})
	p.log.boots.describe(&b.Facts)
	return err
}
