package view

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A recursionFolder takes out of a stack what lies between two calls of one function: a, b, c, b, d becomes a, b, d.
// The inner call stays, because it has the line that leads on.
type recursionFolder struct {
	functions []model.Function
	depths    []int // by function: where it was last kept, which may be in an earlier stack
	kept      []model.FunctionID
}

func newRecursionFolder(p *model.Profile) *recursionFolder {
	return &recursionFolder{functions: p.Functions, depths: make([]int, len(p.Functions))}
}

// next takes a stack's frames from its root on, and returns how many of the frames kept so far stay before this one.
func (f *recursionFolder) next(id model.FunctionID) int {
	depth := f.depths[id]
	if depth >= len(f.kept) || f.kept[depth] != id || standsForMany(&f.functions[id]) {
		depth = len(f.kept)
	}
	f.depths[id], f.kept = depth, append(f.kept[:depth], id)
	return depth
}

func (f *recursionFolder) restart() { f.kept = f.kept[:0] }

// standsForMany reports whether two frames of this name may be of different functions.
func standsForMany(f *model.Function) bool {
	return f.Symbol == "" && (f.Name == model.UnmappedName || f.Name == model.ForeignPath) || f.Name == "[unknown]"
}

// shorten folds a path's recursion if the rewrite asks for that, and makes one frame of each run of unmapped ones.
func (x *Index) shorten(r *rewriter, path []uint32, unmapped []model.FunctionID) []uint32 {
	if len(unmapped) > 0 {
		path = slices.CompactFunc(path, func(a, b uint32) bool {
			return x.sites[a].function == x.sites[b].function && slices.Contains(unmapped, x.sites[a].function)
		})
	}
	if r.folder == nil {
		return path
	}
	r.folder.restart()
	folded := path[:0]
	for _, at := range path {
		folded = append(folded[:r.folder.next(x.sites[at].function)], at)
	}
	return folded
}

// unmappedGroups returns the functions that gather addresses outside any mapping.
func (x *Index) unmappedGroups() []model.FunctionID {
	return x.functionsWhere(func(_ model.FunctionID, f *model.Function) bool {
		return f.Module == 0 && f.Symbol == "" && (f.Name == model.UnmappedName || f.Name == model.ForeignPath)
	})
}

// Recursive reports whether some stack has a function more than once.
func (x *Index) Recursive(ctx context.Context) (bool, error) {
	folder := newRecursionFolder(x.Profile)
	for id := range x.Profile.Stacks.Len() {
		if err := checkEvery(ctx, id); err != nil {
			return false, err
		}
		if x.folds(folder, model.StackID(id)) {
			return true, nil
		}
	}
	return false, nil
}

func (x *Index) folds(folder *recursionFolder, stack model.StackID) bool {
	folder.restart()
	for _, place := range x.Profile.Stacks.Locations(stack) {
		for _, site := range x.sitesOf(place) {
			if depth := len(folder.kept); folder.next(site.function) < depth {
				return true
			}
		}
	}
	return false
}
