package export

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// twinModules marks the modules whose path is also another's, as in two containers.
func twinModules(p *model.Profile) []bool {
	count := map[string]int{}
	for _, module := range p.Modules {
		count[module.Path]++
	}
	twins := make([]bool, len(p.Modules))
	for id, module := range p.Modules {
		twins[id] = module.Path != "" && count[module.Path] > 1
	}
	return twins
}

// twinPath is a path that is a twin's alone.
func twinPath(m *model.ModuleStatus) string {
	if m.BuildID == "" && m.Inode != 0 {
		return fmt.Sprintf("%s@%x:%d", m.Path, m.Device, m.Inode)
	}
	return m.Path + "@" + cmp.Or(m.BuildID, m.Label)
}

// distinctNames returns every function's name, for tools that merge functions by name.
// Namesakes in twin modules get their modules' labels.
func distinctNames(p *model.Profile, name func(model.FunctionID) string) []string {
	type key struct{ path, name string }
	const several = 0 // the first module is no twin
	twins := twinModules(p)
	names := make([]string, len(p.Functions))
	owners := map[key]model.ModuleID{}
	for id, f := range p.Functions {
		if names[id] = name(model.FunctionID(id)); !twins[f.Module] {
			continue
		}
		k := key{p.Modules[f.Module].Path, names[id]}
		if owner, ok := owners[k]; ok && owner != f.Module {
			owners[k] = several
		} else {
			owners[k] = f.Module
		}
	}
	for id, f := range p.Functions {
		if m := &p.Modules[f.Module]; twins[f.Module] && owners[key{m.Path, names[id]}] == several {
			names[id] += " [" + m.Label + "]"
		}
	}
	return names
}

func fullNames(p *model.Profile) []string {
	return distinctNames(p, func(id model.FunctionID) string { return p.Functions[id].Name })
}

// name is the selection's Name, but never one that it remembers from before the profile was scrubbed.
func (r request) name(id model.FunctionID) string {
	if f := &r.Profile.Functions[id]; *f != r.job.Profile.Functions[id] {
		return f.Name
	}
	return r.Name(id)
}

// title is a profile's name without its folder, which depends on how the file was dropped.
func title(p *model.Profile) string {
	return path.Base(cmp.Or(strings.TrimSuffix(p.Name, "/log.xml"), "recording")) // a gprofng experiment is known by its folder
}

// elide cuts a name in its middle, because its end tells it from its neighbours in a namespace.
func elide(name string, longest int) string {
	letters := []rune(name)
	if len(letters) <= longest {
		return name
	}
	return string(letters[:longest/2-1]) + "…" + string(letters[len(letters)-longest/2:])
}

// position is "file:line", or as much of it as is known.
func position(file string, line int32) string {
	if line == 0 {
		return file
	}
	return cmp.Or(file, "?") + ":" + strconv.Itoa(int(line))
}

// percent never rounds to nothing or to everything.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 1 && share > 0.999:
		share = 0.999
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// quantity writes an event's weight for people.
func quantity(weight int64, unit string) string {
	switch unit {
	case "nanoseconds":
		if weight > -1e9 && weight < 1e9 {
			return fmt.Sprintf("%.4g ms", float64(weight)/1e6)
		}
		return fmt.Sprintf("%.2f s", float64(weight)/1e9)
	case "", "count":
		return strconv.FormatInt(weight, 10)
	}
	return fmt.Sprintf("%d %s", weight, unit)
}

func plural[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
