// Package folded reads folded stacks: a line "root;…;leaf COUNT" for each stack.
package folded

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// Detect reports whether a file starts like folded stacks.
func Detect(head []byte) bool {
	var lines, deep, tabular int
	mostly := textfile.Mostly(head, func(line []byte) bool {
		stack, _, ok := parseLine(line)
		if !ok {
			return false
		}
		lines++
		if first, _, found := bytes.Cut(stack, []byte(";")); found {
			deep++
			// Spreadsheets and logs have semicolons too. A stack starts with a name, and has no space after one.
			if len(first) == 0 || first[0] == '"' || isNumeric(first) || bytes.Contains(stack, []byte("; ")) && !bytes.Contains(stack, []byte("[")) {
				tabular++
			}
		}
		return true
	})
	return mostly && 4*deep >= lines && 2*tabular < deep
}

func isNumeric(field []byte) bool { return len(bytes.Trim(field, "0123456789,.:/- ")) == 0 }

func parseLine(line []byte) (stack []byte, weight int64, ok bool) {
	stack, last := textfile.LastField(line)
	if count, ok := textfile.Decimal(last); ok {
		return stack, int64(count), len(stack) > 0
	}
	// Scripts that sum times give fractions.
	if whole, _, _ := bytes.Cut(last, []byte(".")); len(whole) == 0 || len(whole) > 18 || len(bytes.Trim(last, "0123456789.")) > 0 {
		return nil, 0, false
	}
	value, err := strconv.ParseFloat(string(last), 64)
	return stack, int64(math.Round(value)), err == nil && len(stack) > 0 && value < 1e18
}

// Read reads folded stacks. A process's name cannot be told from a function's, so it becomes the root frame.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	b := model.NewBuilder("folded stacks", model.Sampled)
	b.Events = []model.Event{{Name: "samples", Unit: "count"}}
	thread := b.AddThread(model.Thread{PID: model.Unknown, TID: model.Unknown})
	ids := map[string]model.LocationID{}
	var locations []model.LocationID
	var skipped, firstSkipped int

	lines := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	for line := range lines.Lines {
		stack, weight, ok := parseLine(line.Body)
		isChatter := b.Samples.Len() == 0 && !bytes.Contains(stack, []byte(";")) && bytes.Contains(stack, []byte(" "))
		if !ok || line.Cut || isChatter || line.Body[0] == '#' {
			if b.Samples.Len() > 0 && len(line.Body) > 0 && line.Body[0] != '#' || line.Cut {
				if skipped++; skipped == 1 {
					firstSkipped = line.Number
				}
			}
			continue
		}
		locations = locations[:0]
		left := len(stack) + 1
		for name := range bytes.SplitSeq(stack, []byte(";")) {
			left -= len(name) + 1
			id, known := ids[string(name)]
			if !known {
				// A raw address may be both a leaf and a caller, which are two locations.
				if id = addFrame(b, string(name), left == 0); b.Locations[id].Flags&model.NoAddress != 0 {
					ids[string(name)] = id
				}
			}
			locations = append(locations, id)
		}
		slices.Reverse(locations)
		b.Samples.Append(model.Sample{
			Weight: weight, Stack: b.Stacks.Intern(locations, model.AsRecorded), Thread: thread, CPU: model.Unknown,
		})
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if b.Samples.Len() == 0 {
		return nil, errors.New("it holds no folded stacks")
	}
	if skipped > 0 {
		b.Warnings.Add(finding.Finding{Kind: finding.NotFoldedLines, Count: int64(skipped), At: int64(firstSkipped)})
	}
	return b.Recording, nil
}

func addFrame(b *model.Builder, name string, isLeaf bool) model.LocationID {
	// FlameGraph's scripts and bcc mark kernel, inlined, JIT and waker frames.
	location := model.Location{Flags: model.NoAddress}
	if strings.HasSuffix(name, "_[k]") {
		location.Flags |= model.InKernel
	}
	for _, mark := range []string{"_[k]", "_[i]", "_[j]", "_[w]"} {
		name = strings.TrimSuffix(name, mark)
	}
	if address, ok := textfile.Hex(name); ok && strings.HasPrefix(name, "0x") && printed.InKernel(address) {
		if isLeaf {
			return b.AddLocation(address, 0, model.InKernel)
		}
		return b.AddLocation(address, 0, model.InKernel|model.Return)
	}
	if name == "" {
		name = printed.Unknown
	}
	return b.AddGiven(location, model.Given{Calls: []model.Call{{Symbol: name}}})
}
