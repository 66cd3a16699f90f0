// Package viewtest builds small profiles from text, so that a test shows its whole input.
package viewtest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Sample is one sample of a profile to build.
type Sample struct {
	// Stack is root first: "main@app.c:3 work>helper /lib/libc.so.6`write kernel`sys_write".
	// A ">" leads to a call that is inlined at the same address. A "?" before a frame marks a guess,
	// and a name that starts with "0x" is no name. The module is "app" unless a frame gives one.
	Stack  string
	Weight int64
	Thread model.Thread
	Second float64
	Event  int // "cycles" or "faults"
	Label  model.Label
	End    model.End
}

var frameSyntax = regexp.MustCompile("^(?:([^`]+)`)?([^@]+)(?:@(.+):([0-9]+))?$")

// Profile builds a profile. It has times if any sample has one.
func Profile(samples ...Sample) *model.Profile {
	p := &model.Profile{Name: "test.data", Modules: []model.ModuleStatus{{Label: "[unknown]"}}, Mappings: make([]model.Mapping, 1)}
	p.Events = []model.Event{{Name: "cycles", Unit: "count"}, {Name: "faults", Unit: "count"}}
	p.LabelSets = make([][]model.Label, 1)
	places := map[string]model.LocationID{}
	for _, s := range samples {
		var stack []model.LocationID
		for _, text := range slices.Backward(strings.Fields(s.Stack)) {
			if _, known := places[text]; !known {
				places[text] = model.LocationID(len(p.Places))
				p.Places = append(p.Places, place(p, text))
			}
			stack = append(stack, places[text])
		}
		sample := model.Sample{
			Time: 5e9 + uint64(s.Second*1e9), Weight: cmp.Or(s.Weight, 1), Event: uint16(s.Event),
			Stack: p.Stacks.Intern(stack, s.End), Thread: uint32(add(&p.Threads, s.Thread)),
		}
		if s.Label.Key != "" {
			sample.Labels, p.LabelSets = uint32(len(p.LabelSets)), append(p.LabelSets, []model.Label{s.Label})
		}
		p.Timed = p.Timed || s.Second != 0
		p.Samples.Append(sample)
	}
	return p
}

func add[T comparable](list *[]T, value T) int {
	if !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
	return slices.Index(*list, value)
}

func place(p *model.Profile, text string) model.Place {
	place := model.Place{Address: 0x1000 + uint64(len(p.Places))}
	text, guessed := strings.CutPrefix(text, "?")
	if guessed {
		place.Flags = model.Inexact
	}
	for i, call := range strings.Split(text, ">") {
		parts := frameSyntax.FindStringSubmatch(call)
		if i == 0 {
			place.Module = module(p, cmp.Or(parts[1], "app"))
		}
		function := model.Function{Symbol: parts[2], Name: parts[2], Module: place.Module}
		if strings.HasPrefix(function.Name, "0x") {
			function.Symbol, place.Reason = "", model.NoFile
		}
		line, _ := strconv.Atoi(parts[4])
		frame := model.Frame{File: parts[3], Line: int32(line), Function: model.FunctionID(add(&p.Functions, function))}
		place.Frames = slices.Insert(place.Frames, 0, frame)
	}
	return place
}

func module(p *model.Profile, name string) model.ModuleID {
	i := slices.IndexFunc(p.Modules, func(m model.ModuleStatus) bool { return m.Path == name })
	if i < 0 {
		m := model.ModuleStatus{Module: model.Module{Path: name}, Key: name, Label: path.Base(name)}
		if name == "kernel" {
			m.Kind = model.Kernel
		}
		i, p.Modules = len(p.Modules), append(p.Modules, m)
	}
	return model.ModuleID(i)
}
