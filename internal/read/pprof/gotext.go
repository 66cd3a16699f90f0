package pprof

import (
	"bytes"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// A comment is a line in which Go's text profiles name an address: "#	0xADDRESS	NAME+0xOFFSET	FILE:LINE".
type comment struct {
	line  profile.Line
	entry uint64 // where the function starts whose code this is, which for an inlined call is its caller
}

// nameFromComments gives the samples of a Go profile that was written with debug=1 the frames that its comments name.
// Those leave out the runtime's own frames at either end, as Go's tools do.
func nameFromComments(p *profile.Profile, data []byte) {
	comments := readComments(p, data)
	if len(comments) == 0 {
		return
	}
	type group struct {
		first, last uint64
		calls       int
	}
	merged := map[group]*profile.Location{}
	for _, s := range p.Sample {
		named := slices.DeleteFunc(slices.Clone(s.Location), func(l *profile.Location) bool { return comments[l.Address] == nil })
		if len(named) > 0 {
			s.Location = s.Location[:0]
		}
		for len(named) > 0 {
			calls := named[:callsAtOneAddress(named, comments)]
			key := group{calls[0].Address, calls[len(calls)-1].Address, len(calls)}
			if merged[key] == nil {
				location := &profile.Location{ID: uint64(len(p.Location) + 1), Address: key.first, Mapping: calls[0].Mapping}
				for _, l := range calls {
					location.Line = append(location.Line, comments[l.Address].line)
				}
				merged[key], p.Location = location, append(p.Location, location)
			}
			s.Location, named = append(s.Location, merged[key]), named[len(calls):]
		}
	}
}

// callsAtOneAddress returns how many of a stack's first frames are one physical frame.
// Go makes up an address for each inlined call, and prints its offset from the function that holds it.
func callsAtOneAddress(stack []*profile.Location, comments map[uint64]*comment) int {
	const maxCalls = 60
	at := func(i int) *comment { return comments[stack[i].Address] }
	end := 1
	for end < min(len(stack), maxCalls) && at(end).entry == at(0).entry {
		end++
	}
	holder, count := at(end-1).line.Function, 1 // which comes earlier too if it has called itself
	for at(count-1).line.Function.Name != holder.Name {
		count++
	}
	return count
}

func readComments(p *profile.Profile, data []byte) map[uint64]*comment {
	comments, functions := map[uint64]*comment{}, map[[2]string]*profile.Function{}
	for line := range bytes.Lines(data) {
		mark, rest := textfile.Field(bytes.TrimSpace(line))
		word, rest := textfile.Field(rest)
		address, ok := textfile.Hex(word)
		if string(mark) != "#" || !ok || comments[address] != nil {
			continue
		}
		call, position := textfile.Field(string(rest))
		name, offset, hasOffset := printed.CutOffset(call)
		file, number, hasPosition := printed.CutPosition(strings.TrimSpace(position))
		if !hasOffset || !hasPosition {
			continue
		}
		key := [2]string{name, file}
		if functions[key] == nil {
			functions[key] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, SystemName: name, Filename: file}
			p.Function = append(p.Function, functions[key])
		}
		comments[address] = &comment{profile.Line{Function: functions[key], Line: int64(number)}, address - offset}
	}
	return comments
}
