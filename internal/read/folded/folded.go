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

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// Explains returns how many lines at the start of a file are folded stacks, or 0 if it is of another kind.
func Explains(head []byte) int {
	if !bytes.Contains(head, []byte(";")) {
		return 0
	}
	var lines, deep, tabular int
	margin := printed.LearnMargin(head)
	mostly := textfile.Mostly(head, func(line []byte) bool {
		stack, _, ok := parseLine(margin.Cut(line))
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
	if !mostly || 4*deep < lines || 2*tabular >= deep {
		return 0
	}
	lines = 0 // Mostly stops early
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		if _, _, ok := parseLine(margin.Cut(line.Body)); ok {
			lines++
		}
	}
	return lines
}

// countLines counts the stacks at the start of a file, and those that have two counts.
func countLines(head []byte, margin printed.Margin) (stacks, twice int) {
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		if stack, _, ok := parseLine(margin.Cut(line.Body)); ok && bytes.Contains(stack, []byte(";")) {
			if _, _, ok := parseLine(stack); ok {
				twice++
			}
			stacks++
		}
	}
	return stacks, twice
}

func isNumeric(field []byte) bool { return len(bytes.Trim(field, "0123456789,.:/- ")) == 0 }

func parseLine(line []byte) (stack []byte, weight int64, ok bool) {
	stack, last := textfile.LastField(line)
	if count, ok := textfile.Decimal(last); ok {
		return stack, int64(count), len(stack) > 0
	}
	// Scripts that sum times give fractions, and awk writes large numbers with an exponent.
	if len(last) == 0 || len(last) > 40 || last[0] < '0' || last[0] > '9' || len(bytes.Trim(last, "0123456789.eE+-")) > 0 {
		return nil, 0, false
	}
	value, err := strconv.ParseFloat(string(last), 64)
	return stack, int64(math.Round(value)), err == nil && len(stack) > 0 && value < 1e18
}

type reader struct {
	*model.Builder
	intake    printed.Intake
	ids       map[string]model.LocationID
	locations []model.LocationID
}

// Read reads folded stacks. A process's name cannot be told from a function's, so it becomes the root frame.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	const headSize = 32 << 10
	head, err := source.Read(in.Data, 0, uint64(min(in.Data.Size(), headSize)))
	if err != nil {
		return nil, err
	}
	r := reader{Builder: model.NewBuilder("folded stacks", model.Sampled), ids: map[string]model.LocationID{}}
	r.Events = []model.Event{{Name: "samples", Unit: "count"}}
	margin := printed.LearnMargin(head)
	// A name may end with a number too, but not every one. The head may end within a line.
	stacks, twice := countLines(head, margin)
	isDifference := twice > 0 && twice >= stacks-len(head)/headSize
	if isDifference {
		r.Events, r.DefaultEvent, r.Samples.Values = []model.Event{{Name: "before", Unit: "count"}, {Name: "after", Unit: "count"}}, 1, make([][]int64, 2)
		r.Warnings.Add(finding.Finding{Kind: finding.TwoCounts, File: in.Name})
	}
	thread := r.AddThread(model.Thread{PID: model.Unknown, TID: model.Unknown})

	lines := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	wrapped := false // the line before was the start of a stack, and had no count
	for line := range lines.Lines {
		body := margin.Cut(line.Body)
		if len(body) == 0 || body[0] == '#' {
			continue
		}
		stack, weight, ok := parseLine(body)
		var before int64
		if ok && isDifference {
			stack, before, ok = parseLine(stack)
		}
		isDeep := bytes.IndexByte(body, ';') >= 0
		switch isTitle := r.Samples.Len() == 0 && r.intake.Count == 0 && !isDeep && (!ok || bytes.IndexByte(stack, ' ') >= 0); {
		case isTitle:
		case !ok || line.Cut || wrapped:
			r.intake.Skip(line.Number)
			wrapped = !ok && isDeep && len(body) >= minWrapped
		default:
			r.Samples.Append(model.Sample{Weight: weight, Stack: r.addStack(stack), Thread: thread, Event: uint16(r.DefaultEvent), CPU: model.Unknown})
			if isDifference {
				r.Samples.Values[0], r.Samples.Values[1] = append(r.Samples.Values[0], before), append(r.Samples.Values[1], weight)
			}
			if err := r.intake.Err(r.Samples.Len()); err != nil {
				return nil, err
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if r.Samples.Len() == 0 {
		return nil, errors.New("it holds no folded stacks")
	}
	r.intake.Warn(&r.Warnings, finding.NotFoldedLines, in.Name)
	return r.Recording, nil
}

// minWrapped is the least width at which text is wrapped. What follows such a line is only the rest of its stack.
const minWrapped = 60

func (r *reader) addStack(stack []byte) model.StackID {
	r.locations = r.locations[:0]
	left := len(stack) + 1
	for name := range bytes.SplitSeq(stack, []byte(";")) {
		left -= len(name) + 1
		id, known := r.ids[string(name)]
		if !known {
			count := len(r.Locations)
			// A raw address may be both a leaf and a caller, which are two locations.
			if id = addFrame(r.Builder, string(name), left == 0); r.Locations[id].Flags&model.NoAddress != 0 {
				r.ids[string(name)] = id
			}
			r.intake.Keep((len(r.Locations) - count) * (2*len(name) + printed.NameSize))
		}
		r.locations = append(r.locations, id)
	}
	slices.Reverse(r.locations)
	return r.intake.Intern(&r.Stacks, r.locations)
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
