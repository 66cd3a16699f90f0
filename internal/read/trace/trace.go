// Package trace finds stacks in text: kernel logs, the output of tracers and debuggers, crash reports and lists of addresses.
//
// line.go takes off what loggers, terminals and JSON put around a line. Package grammar finds the parts of a frame in it,
// gather.go joins neighbouring frames into a stack, and dialects.go says what no line shows. Whatever is not a frame is kept as it is.
package trace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// The whole text is kept, to be shown with the names added.
const (
	maxBytes  = 256 << 20
	maxLines  = 4 << 20
	maxFrames = 4 << 20
)

var errTooLong = fmt.Errorf("a text trace may have %d MiB, %d lines and %d frames; cut out the part with the stacks", maxBytes>>20, maxLines, maxFrames)

// Read reads a text trace.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	if in.Data.Size() > maxBytes {
		return nil, errTooLong
	}
	var text []string
	var warnings finding.List
	long := 0
	reader := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	for l := range reader.Lines {
		if l.Number > maxLines {
			return nil, errTooLong
		}
		if text = append(text, string(l.Text)); l.Cut {
			long++
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if long > 0 {
		warnings.Add(finding.Finding{Kind: finding.LongLines, Total: textfile.MaxLine >> 20, Count: int64(long)})
	}
	lines, err := linesOf(ctx, text)
	if err != nil {
		return nil, err
	}
	if reader.Unterminated() {
		markCutEnd(lines)
	}

	for _, upTo := range []role{sample, lone, mention} {
		p := newParser(lines)
		r := newRecorder(model.NewBuilder("text trace", model.Trace), &placer{in: in, ownMaps: p.ownMaps})
		if r.Text, r.upTo, r.Locations = text, upTo, make([]model.Location, 0, len(lines)); reader.Unterminated() {
			r.openLine = int32(len(text))
		}
		if err := p.parse(ctx, func(s *stack) error { return r.addStack(ctx, s) }); err != nil {
			return nil, err
		}
		if r.Samples.Len() > 0 {
			r.Facts.Crash, r.Warnings = p.notes.crash, slices.Concat(warnings, p.damage.warnings(in.Name), r.placer.allWarnings())
			r.shareBuildIDs()
			p.log.boots.apply(r.Builder)
			r.markAmbiguous()
			return r.Recording, nil
		}
	}
	return nil, fmt.Errorf("it holds no stack. %s", finding.Finding{Kind: finding.WhatAStackIs})
}

// markCutEnd looks at a last line that has no ending. It was cut if it stops short of the shape of the frame above it.
func markCutEnd(lines []line) {
	if len(lines) < 2 {
		return
	}
	p := newParser(lines[len(lines)-2:])
	last, message := &lines[len(lines)-1], p.message(1)
	above, ok := p.parseLine(0)
	if !ok || above.grade() == weak || message == "" || strings.IndexByte(",]", message[0]) >= 0 {
		return
	}
	f, ok := p.parseLine(1)
	alike := last.indent == lines[len(lines)-2].indent && (message[0] == p.message(0)[0] || last.indent > 0)
	switch {
	case !isBalanced(message):
		last.cut = true
	case above.Size != 0:
		last.cut = last.cut || f.Size < f.Offset || f.Name != "" && f.Size == 0 && alike || !ok && alike && !grammar.IsStackName(message)
	case f.OnlyAddress() && f.hasAddress():
		// The start of a padded address is shorter, and that of a randomised one is far too low.
		last.cut = last.cut || above.Has(grammar.Padded) && !f.Has(grammar.Padded) || above.Address >= 1<<40 && f.Address < 1<<40 && !f.Any(grammar.Padded|grammar.Bracketed) && !above.OnlyAddress() && alike
	case f.Has(grammar.HasModuleOffset) && above.Has(grammar.Bracketed):
	default:
		last.cut = last.cut || alike && !f.Located() && !f.Has(grammar.HasIndex) && above.grade() == sure && last.indent > 0
	}
}

// ScanKernelLog adds a location for each frame in a recording's Text, which is the kernel log of one boot. It adds no samples.
// It sets Facts.Crash and Facts.KernelRelease from the log if they are empty.
func ScanKernelLog(ctx context.Context, b *model.Builder) error {
	lines, err := linesOf(ctx, b.Text)
	if err != nil {
		return err
	}
	p, r := newParser(lines), newRecorder(b, nil)
	err = p.parse(ctx, func(s *stack) error {
		for i := range s.frames {
			if f := &s.frames[i]; f.inKernel() && s.role != listed && s.role != doubtful {
				r.addFrame(f, nil, nil)
			}
		}
		return nil
	})
	r.shareBuildIDs()
	p.log.boots.describe(&b.Facts)
	return err
}

// StackLines reports for each line of a text whether it is part of a stack, announces one, or says how or where a crash came.
func StackLines(ctx context.Context, text []string) ([]bool, error) {
	lines, err := linesOf(ctx, text)
	if err != nil {
		return nil, err
	}
	p := newParser(lines)
	p.telling = make([]bool, len(text))
	return p.telling, p.parse(ctx, func(s *stack) error {
		for i := range s.frames {
			for at := s.frames[i].at; at <= s.frames[i].at+s.frames[i].below; at++ {
				p.tell(at)
			}
		}
		return nil
	})
}
