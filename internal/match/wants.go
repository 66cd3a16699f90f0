package match

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Want describes, to a symbol store, files that would add to what is known of a module.
type Want struct {
	Keys    []string // a file may serve if KeysOf gives it one of these
	BuildID string
	Paths   []string // where the root of the recorded machine has such files
	Hint    string   // a part of the path of the likeliest among namesakes

	Lines, Code bool // what is lacking
}

// String tells different wants apart.
func (w Want) String() string { return fmt.Sprint(w.Keys, w.Paths, w.Lines, w.Code) }

// WantDebugFile returns the want for the debug information of a build.
func WantDebugFile(buildID string) Want {
	return Want{Keys: []string{comparableID(buildID)}, BuildID: buildID, Lines: true}
}

// KeysOf returns the build-ids and names by which a file can be asked for.
func KeysOf(f *catalog.File) []string {
	switch {
	case f.Is(catalog.KernelSymbols), f.ELF != nil && f.ELF.SplitDWARF:
		return []string{f.Base}
	case f.ELF == nil:
		return nil
	}
	return slices.Concat(buildIDsOf(f), baseNamesOf(f))
}

// Wants returns what a named recording lacks. Objects gives each module's opened files, or nil.
func (l *Library) Wants(r *model.Recording, p *model.Profile, objects func(model.ModuleID) *object.Object) (wants []Want) {
	kernel, lacksModule := model.Module{Kind: model.Kernel}, false
	for id, m := range p.Modules {
		if id == 0 || m.Kind == model.Anonymous || m.Kind == model.KernelCode {
			continue
		}
		w := wantFor(m.Module, p.Facts.KernelRelease)
		if files := objects(model.ModuleID(id)); files != nil {
			w = l.rest(w, m.Files)
			wants = append(wants, wantCompanions(m.Module, files)...)
		}
		if w.Lines || w.Code {
			wants, lacksModule = append(wants, w), lacksModule || m.Kind == model.KernelModule || m.Kind == model.VDSO
		}
		if m.Kind == model.Kernel {
			kernel = m.Module
		}
	}
	if lacksModule && (kernel.BuildID != "" || p.Facts.KernelRelease != "") { // a store knows a kernel's package only by its kernel
		wants = append(wants, wantFor(kernel, p.Facts.KernelRelease))
	}
	// A stack that ends at a missing file hides which others it needs.
	for id := range model.StackID(r.Stacks.Len()) {
		if r.Stacks.End(id) != model.MissingFile {
			continue
		}
		for _, m := range r.Modules[1:] {
			if m.Kind == model.UserFile && len(l.byBuildID[comparableID(m.BuildID)]) == 0 && (m.BuildID != "" || l.namesakes(m) == nil) {
				wants = append(wants, wantFor(m, ""))
			}
		}
		break
	}
	return wants
}

func wantFor(m model.Module, release string) Want {
	w := Want{Keys: []string{wishFor(m)}, BuildID: UnpaddedID(m.BuildID), Hint: release, Lines: true, Code: true}
	switch {
	case m.Kind == model.Kernel && release != "":
		w.Keys = append(w.Keys, "System.map-"+release)
		w.Paths = []string{
			"usr/lib/debug/boot/vmlinux-" + release, "usr/lib/debug/lib/modules/" + release + "/vmlinux", "boot/vmlinuz-" + release, "boot/System.map-" + release,
		}
	case m.Kind == model.VDSO && m.BuildID == "":
		w.Keys = []string{vdsoName}
	case m.Kind == model.UserFile:
		w.Hint = m.FilePath()
		for name := m.Name(); m.BuildID == "" && strings.Contains(name, ".so."); {
			name = strings.TrimSuffix(name, path.Ext(name))
			w.Keys = append(w.Keys, sonameName+name)
		}
	}
	if recorded, isAbsolute := strings.CutPrefix(m.FilePath(), "/"); isAbsolute {
		w.Paths = append(w.Paths, recorded, "usr/"+recorded, "usr/lib/debug/"+recorded+".debug", "usr/lib/debug/"+recorded)
	}
	return w
}

// rest narrows a want to what the files in use lack. Those tell the build, if the recording does not.
func (l *Library) rest(w Want, inUse []string) Want {
	for _, name := range inUse {
		f := l.byName[name]
		if f == nil || f.ELF == nil || f.ELF.SplitDWARF {
			continue
		}
		w.Lines, w.Code = w.Lines && !f.ELF.DWARF, w.Code && !f.ELF.Runnable
		if w.BuildID == "" && f.ELF.BuildID != "" {
			w.BuildID, w.Keys = f.ELF.BuildID, buildIDsOf(f)
		} else if w.BuildID == "" && f.ELF.DebugLink != "" {
			w.Keys = append(w.Keys, f.ELF.DebugLink)
		}
	}
	return w
}

func wantCompanions(m model.Module, files *object.Object) (wants []Want) {
	for _, c := range files.Status().Missing {
		if c.BuildID != "" {
			wants = append(wants, WantDebugFile(c.BuildID))
		} else {
			wants = append(wants, Want{Keys: []string{path.Base(c.Name), m.Name() + ".dwp"}, Hint: cmp.Or(c.Name, "/"), Lines: true})
		}
	}
	return wants
}
