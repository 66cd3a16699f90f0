package view

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A namesake is one of several functions with one symbol in one module, such as static functions of two source files.
type namesake struct {
	file   string // the source file of most of its frames
	frames map[string]int
	offset uint64 // its lowest
	id     model.FunctionID
}

// Qualifier returns what tables add to a function's name to tell it from its namesakes: " (parse.c)" or " #2". Most have none.
func (x *Index) Qualifier(id model.FunctionID) string {
	if x.qualified != x.Profile { // scrubbing changes the paths
		x.qualifiers, x.qualified = qualifiers(x.Profile), x.Profile
	}
	return x.qualifiers[id]
}

// Label is Name with the function's Qualifier.
func (s *Selection) Label(id model.FunctionID) string { return s.Name(id) + s.Qualifier(id) }

func qualifiers(p *model.Profile) map[model.FunctionID]string {
	first, twins := map[model.Function]model.FunctionID{}, map[model.FunctionID]*namesake{}
	groups := map[model.FunctionID][]*namesake{}
	join := func(group, id model.FunctionID) {
		if twins[id] == nil {
			twins[id] = &namesake{frames: map[string]int{}, offset: ^uint64(0), id: id}
			groups[group] = append(groups[group], twins[id])
		}
	}
	for id := range model.FunctionID(len(p.Functions)) {
		f := p.Functions[id]
		if f.Symbol == "" {
			continue
		}
		if earlier, known := first[f]; known {
			join(earlier, earlier)
			join(earlier, id)
		} else {
			first[f] = id
		}
	}
	if len(twins) == 0 {
		return nil
	}
	isTwin := make([]bool, len(p.Functions))
	for id := range twins {
		isTwin[id] = true
	}
	for i := range p.Places {
		for _, frame := range p.Places[i].Frames {
			if isTwin[frame.Function] {
				n := twins[frame.Function]
				n.frames[frame.File]++
				n.offset = min(n.offset, p.Places[i].Offset)
			}
		}
	}
	found := map[model.FunctionID]string{}
	for _, group := range groups {
		qualify(found, group)
	}
	return found
}

// qualify uses the files' names, with their folders if need be, and else numbers the functions by address.
func qualify(found map[model.FunctionID]string, group []*namesake) {
	for _, n := range group {
		for _, file := range slices.Sorted(maps.Keys(n.frames)) {
			if n.frames[file] > n.frames[n.file] {
				n.file = file
			}
		}
	}
	withFolder := func(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }
	for _, spell := range []func(string) string{path.Base, withFolder} {
		distinct := map[string]bool{}
		for _, n := range group {
			if n.file != "" {
				found[n.id], distinct[spell(n.file)] = " ("+spell(n.file)+")", true
			}
		}
		if len(distinct) == len(group) {
			return
		}
	}
	slices.SortFunc(group, func(a, b *namesake) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.id, b.id)) })
	for i, n := range group {
		found[n.id] = " #" + strconv.Itoa(i+1)
	}
}

var qualifierPattern = regexp.MustCompile(` (#\d+|\([^()]+\))$`)

// findQualified finds a name that ends with a Qualifier. A filtered report may have kept only that one of the namesakes.
func (x *Index) findQualified(name string) []model.FunctionID {
	qualifier := qualifierPattern.FindString(name)
	if qualifier == "" {
		return nil
	}
	return slices.DeleteFunc(x.findPlain(strings.TrimSuffix(name, qualifier)), func(id model.FunctionID) bool {
		own := x.Qualifier(id)
		return own != qualifier && (own != "" || !x.Profile.Saved.Reopened)
	})
}

// pairedQualifiers returns the names whose namesakes have the same qualifiers in two recordings, and so can be compared one by one.
func pairedQualifiers(a, b *Index) map[[2]string]bool {
	lists := func(x *Index) map[[2]string][]string {
		x.Qualifier(0)
		byName := map[[2]string][]string{}
		for id, qualifier := range x.qualifiers {
			f := &x.Profile.Functions[id]
			key := [2]string{x.Profile.Modules[f.Module].Name(), f.Name}
			byName[key] = append(byName[key], qualifier)
		}
		return byName
	}
	paired, others := map[[2]string]bool{}, lists(b)
	for key, own := range lists(a) {
		slices.Sort(own)
		slices.Sort(others[key])
		paired[key] = slices.Equal(own, others[key])
	}
	return paired
}
