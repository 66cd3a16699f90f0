package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// tables holds each distinct module, function, place and stack of the parts once.
type tables struct {
	to      *model.Profile
	origins []Origin // by place

	threads      map[model.Thread]uint32
	labels       map[string]uint32
	modules      map[moduleKey]model.ModuleID
	mappings     map[model.Mapping]model.MappingID
	functions    map[model.Function][]model.FunctionID
	declarations []model.Declaration // by function
	files        map[string]uint64
	places       intern.Lists[uint64]
}

// A renumbering has the merged profile's id for each of a part's.
type renumbering struct {
	threads, labels []uint32
	stacks          []model.StackID
}

func newTables() *tables {
	return &tables{
		// A Group of 0 means none, so function 0 is left unused.
		to:           &model.Profile{Functions: []model.Function{{Name: "[unknown]"}}},
		declarations: make([]model.Declaration, 1),
		threads:      map[model.Thread]uint32{}, labels: map[string]uint32{}, modules: map[moduleKey]model.ModuleID{},
		mappings: map[model.Mapping]model.MappingID{}, functions: map[model.Function][]model.FunctionID{}, files: map[string]uint64{},
	}
}

func (t *tables) add(ctx context.Context, number uint32, part Part) (ids renumbering, err error) {
	for _, thread := range part.Threads {
		ids.threads = append(ids.threads, intern.Value(t.threads, &t.to.Threads, thread))
	}
	modules := t.addModules(part)
	mappings, functions := t.addMappings(part, modules), t.addFunctions(part, modules)

	places := make([]model.LocationID, len(part.Places))
	var key []uint64
	for id, place := range part.Places {
		if id%4096 == 0 && task.Check(ctx) != nil {
			return ids, ctx.Err()
		}
		place.Module, place.Mapping, place.InputLine = modules[place.Module], mappings[place.Mapping], 0
		key = append(key[:0], place.Address, place.Offset, uint64(place.Module)<<32|uint64(place.Mapping), uint64(place.Flags)<<8|uint64(place.Reason))
		for _, frame := range place.Frames {
			key = append(key, uint64(functions[frame.Function])<<32|uint64(uint32(frame.Line)), t.file(frame.File))
		}
		if places[id] = model.LocationID(t.places.Intern(key)); int(places[id]) == len(t.to.Places) {
			place.Frames = slices.Clone(place.Frames)
			for i := range place.Frames {
				place.Frames[i].Function = functions[place.Frames[i].Function]
			}
			t.to.Places, t.origins = append(t.to.Places, place), append(t.origins, Origin{number, model.LocationID(id)})
		}
	}

	var stack []model.LocationID
	for id := range model.StackID(part.Stacks.Len()) {
		if id%4096 == 0 && task.Check(ctx) != nil {
			return ids, ctx.Err()
		}
		stack = stack[:0]
		for _, place := range part.Stacks.Locations(id) {
			stack = append(stack, places[place])
		}
		ids.stacks = append(ids.stacks, t.to.Stacks.Intern(stack, part.Stacks.End(id)))
	}
	t.addLabels(part, &ids)
	return ids, nil
}

func (t *tables) addLabels(part Part, ids *renumbering) {
	for id, labels := range part.LabelSets {
		if a := part.Annotation(&model.Sample{Labels: uint32(id)}); a != (model.Annotation{}) {
			ids.labels = append(ids.labels, t.to.Annotate(a.WithWaker(func(waker *model.Waker, _ uint64) {
				waker.Thread, waker.Stack = ids.threads[waker.Thread], ids.stacks[waker.Stack]
			})))
			continue
		}
		key := fmt.Sprintf("%#v", append([]model.Label{}, labels...))
		if _, known := t.labels[key]; !known {
			t.labels[key], t.to.LabelSets = uint32(len(t.to.LabelSets)), append(t.to.LabelSets, labels)
		}
		ids.labels = append(ids.labels, t.labels[key])
	}
}

func (t *tables) file(path string) uint64 {
	if _, known := t.files[path]; !known {
		t.files[path] = uint64(len(t.files))
	}
	return t.files[path]
}

// A moduleKey is equal for the modules of two parts that are one file, named alike.
type moduleKey struct {
	model.Module
	files, label string
}

func (t *tables) addModules(part Part) []model.ModuleID {
	ids := make([]model.ModuleID, len(part.Modules))
	for id, m := range part.Modules {
		key := moduleKey{Module: m.Module}
		if m.BuildID != "" { // one build is one module, on whichever disk
			key.Device, key.Inode, key.Ambiguous = 0, 0, false
		} else if id != 0 {
			key.files = strings.Join(m.Files, "\x00")
		}
		if m.Kind == model.Anonymous { // each process's JIT code
			key.label = m.Label
		}
		at, known := t.modules[key]
		if !known {
			at = model.ModuleID(len(t.to.Modules))
			m.Files, m.Notes = slices.Clone(m.Files), slices.Clone(m.Notes)
			t.modules[key], t.to.Modules = at, append(t.to.Modules, m)
		} else {
			join(&t.to.Modules[at], &m)
		}
		ids[id] = at
	}
	return ids
}

// details is in order of how much a module's files say.
var details = []model.Detail{"", model.NoDetail, model.ExportedNames, model.Names, model.Lines}

// maxNotes bounds a module's notes, which may have another count in each part.
const maxNotes = 8

// join adds what another part says of a module. The least that was found for it in any part is what counts as found.
func join(m, other *model.ModuleStatus) {
	m.PIDs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.PIDs, other.PIDs))))
	m.Companions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Companions, other.Companions))))
	for _, file := range other.Files {
		if !slices.Contains(m.Files, file) {
			m.Files = append(m.Files, file)
		}
	}
	for _, note := range other.Notes {
		if len(m.Notes) < maxNotes {
			m.Notes.Add(note)
		}
	}
	if m.Next.IsZero() {
		m.Next = other.Next
	}
	if other.Match != model.Unmatched && (m.Match == model.Unmatched || m.Match == model.ByBuildID) {
		m.Match = other.Match
	}
	if slices.Index(details, other.Detail) < slices.Index(details, m.Detail) {
		m.Detail = other.Detail
	}
}

// addMappings shares no mapping that has shifts, because they hold for one recording's processes.
func (t *tables) addMappings(part Part, modules []model.ModuleID) []model.MappingID {
	shifted := map[model.MappingID]bool{}
	for key := range part.Shifts {
		shifted[key.Mapping] = true
	}
	ids := make([]model.MappingID, len(part.Mappings))
	for id, m := range part.Mappings {
		if m.Module = modules[m.Module]; shifted[model.MappingID(id)] {
			ids[id], t.to.Mappings = model.MappingID(len(t.to.Mappings)), append(t.to.Mappings, m)
		} else {
			ids[id] = intern.Value(t.mappings, &t.to.Mappings, m)
		}
	}
	for key, shift := range part.Shifts {
		if t.to.Shifts == nil {
			t.to.Shifts = model.Shifts{}
		}
		t.to.Shifts[model.Shifted{PID: key.PID, Mapping: ids[key.Mapping]}] = shift
	}
	return ids
}

func (t *tables) addFunctions(part Part, modules []model.ModuleID) []model.FunctionID {
	ids, taken := make([]model.FunctionID, len(part.Functions)), map[model.FunctionID]bool{}
	for _, members := range []bool{false, true} { // the groups come first
		for id, f := range part.Functions {
			if (f.Group != 0) != members {
				continue
			}
			if f.Module = modules[f.Module]; members {
				f.Group = ids[f.Group]
			}
			var declared model.Declaration
			if id < len(part.Declarations) {
				declared = part.Declarations[id]
			}
			at := slices.IndexFunc(t.functions[f], func(other model.FunctionID) bool { return !taken[other] && !t.declarations[other].Differs(declared) })
			if at < 0 {
				at, t.functions[f] = len(t.functions[f]), append(t.functions[f], model.FunctionID(len(t.to.Functions)))
				t.to.Functions, t.declarations = append(t.to.Functions, f), append(t.declarations, declared)
			}
			if ids[id] = t.functions[f][at]; f.Symbol != "" {
				taken[ids[id]] = true
			}
		}
	}
	return ids
}
