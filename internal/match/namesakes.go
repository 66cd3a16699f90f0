package match

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// maxBuilds is how many different files are tested against one module. If more fit its name equally well, none is used.
const maxBuilds = 16

// namesakes returns the ELF files that a module's name points to. The list must not be changed.
func (l *Library) namesakes(m model.Module) []*catalog.File {
	name := m.Name()
	switch m.Kind {
	case model.Kernel:
		return l.byBase[kernelName]
	case model.KernelModule:
		return l.byBase[kernelModuleName+m.KernelName()]
	case model.VDSO:
		return l.byBase[vdsoName]
	case model.Anonymous, model.KernelCode:
		return nil
	}
	found := l.byBase[archivedName(m.Path)]
	if found == nil {
		found = l.byBase[name]
	}
	for found == nil && strings.Contains(name, ".so.") {
		name = strings.TrimSuffix(name, path.Ext(name))
		found = l.byBase[sonameName+name]
	}
	return found
}

// candidates are the files of one name, sorted out once for all the modules that have it.
type candidates struct {
	misfits []*catalog.File            // for another processor or kernel
	tiers   []tier                     // the others, those nearest to the recording first
	byPath  map[string][]*catalog.File // the others, under each path that they may have had on the recorded machine
}

// A tier is files that nothing but their content tells apart.
type tier struct {
	files  []*catalog.File
	builds []*catalog.File // one for each different content; one more than maxBuilds at most
}

// candidatesKey stands for a list of the library's, and for what else decides which of its files fit.
type candidatesKey struct {
	list     **catalog.File
	isVDSO32 bool
}

func (m *Matcher) candidatesFor(ctx context.Context, module model.Module) *candidates {
	files := m.Library.namesakes(module)
	if len(files) == 0 {
		return &candidates{}
	}
	key := candidatesKey{&files[0], module.Path == vdso32}
	if m.candidates[key] != nil {
		return m.candidates[key]
	}
	c := &candidates{byPath: map[string][]*catalog.File{}}
	var fitting []*catalog.File
	for _, f := range files {
		if m.misfit(ctx, module, f).IsZero() {
			fitting = append(fitting, f)
		} else {
			c.misfits = append(c.misfits, f)
		}
	}
	if slices.ContainsFunc(fitting, isRunnable) {
		fitting = slices.DeleteFunc(fitting, func(f *catalog.File) bool { return !f.ELF.Runnable })
	}
	hasOwn := slices.ContainsFunc(fitting, func(f *catalog.File) bool { return f.Ticket() != catalog.StoreTicket })
	for _, f := range fitting {
		if hasOwn && f.Ticket() == catalog.StoreTicket { // a store may be the root of another machine
			continue
		}
		c.byPath[f.Base] = append(c.byPath[f.Base], f) // gprofng's copy has its folder in its name
		for _, name := range append([]string{f.Name}, f.Links...) {
			for name = "/" + name; name != ""; name = name[1:] {
				if name[0] == '/' {
					c.byPath[name] = append(c.byPath[name], f)
				}
			}
		}
	}
	c.tiers, m.candidates[key] = m.tiersOf(ctx, fitting), c
	return c
}

func (m *Matcher) tiersOf(ctx context.Context, files []*catalog.File) (tiers []tier) {
	byNearness := map[int][]*catalog.File{}
	for _, f := range files {
		byNearness[m.Nearness(f)] = append(byNearness[m.Nearness(f)], f)
	}
	for _, nearness := range slices.Backward(slices.Sorted(maps.Keys(byNearness))) {
		t := tier{files: byNearness[nearness]}
		for _, f := range t.files {
			if len(t.builds) <= maxBuilds && !slices.ContainsFunc(t.builds, func(known *catalog.File) bool { return m.Library.identical(ctx, f, known) }) {
				t.builds = append(t.builds, f)
			}
		}
		tiers = append(tiers, t)
	}
	return tiers
}

// placedAt returns the files that were dropped with the folders that they had on the recorded machine.
func (c *candidates) placedAt(recorded string) []*catalog.File {
	if copies := c.byPath[archivedName(recorded)]; copies != nil || !path.IsAbs(recorded) {
		return copies
	}
	return c.byPath[recorded]
}

// matchByName chooses among the files of a module's name: by their folders, then by the evidence of the recording's
// addresses, and then by how near to the recording they lie.
func (m *Matcher) matchByName(ctx context.Context, module model.Module) verdict {
	result, c := verdict{reason: model.NoFile}, m.candidatesFor(ctx, module)
	result.refuse(c.misfits, model.BuildIDMismatch, func(f *catalog.File) finding.Finding { return m.misfit(ctx, module, f) })
	tiers, placed := c.tiers, c.placedAt(module.FilePath())
	if len(placed) > 0 {
		tiers = m.tiersOf(ctx, placed)
	}
	why := finding.Finding{Kind: finding.SeveralFiles, Module: module.Name()}
	if folder, seen := m.folders[module.Name()]; module.Ambiguous {
		why.Kind, why.Module = finding.SharedPath, module.Path
	} else if seen && folder == "" && len(placed) == 0 {
		why.Kind = finding.SharedName
	}
	contested := why.Kind != finding.SeveralFiles
	if contested && len(tiers) > 1 { // what lies near says nothing about which module it is
		tiers = []tier{merged(tiers)}
	}

	tested := 0
	for _, t := range tiers {
		standing := t.builds
		if tested += len(t.builds); tested <= maxBuilds {
			standing = m.test(ctx, module, t.builds, &result)
		}
		switch {
		case len(standing) == 0:
			continue
		case len(standing) == 1 && tested <= maxBuilds && (!contested || m.isDecisive(ctx, module, standing[0], len(t.builds) > 1)):
			result.files, result.how = m.Library.sameBuild(standing[0]), model.ByName
		case len(standing) < len(t.builds):
			result.refuse(standing, model.Ambiguous, always(why))
		default:
			result.refuse(t.files, model.Ambiguous, always(why))
		}
		break
	}
	if contested && result.files == nil && len(tiers) > 0 {
		result.reason = model.Ambiguous // the refused files may well be those of the other modules
	}
	return result
}

func merged(tiers []tier) (all tier) {
	for _, t := range tiers[:min(len(tiers), maxBuilds+1)] {
		all.files, all.builds = append(all.files, t.files[:min(len(t.files), maxBuilds)]...), append(all.builds, t.builds...)
	}
	return all
}

// test returns the files that the evidence does not contradict, and refuses the others.
func (m *Matcher) test(ctx context.Context, module model.Module, files []*catalog.File, result *verdict) (standing []*catalog.File) {
	_ = m.Library.catalog.Prepare(ctx, files) // a failure shows when the file is opened
	for i, f := range files {
		if t := m.weigh(ctx, module, f); t.contradicts() {
			result.refuse(files[i:i+1], model.BuildIDMismatch, always(against(finding.Contradicted, t.evidence(), f.Name, module.Name())))
		} else {
			standing = append(standing, f)
		}
	}
	return standing
}

// isDecisive reports whether a file is that of one among modules that share a path or a name. It must fit well, and
// the evidence must have told files apart: two builds can have the same code under other names.
func (m *Matcher) isDecisive(ctx context.Context, module model.Module, f *catalog.File, othersRefused bool) bool {
	if !m.weigh(ctx, module, f).supports() {
		return false
	}
	rivals := m.sharing[module.Name()]
	return othersRefused || len(rivals) > 1 && len(rivals) <= maxBuilds && !slices.ContainsFunc(rivals, func(rival model.Module) bool {
		return rival != sameFile(module) && !m.weigh(ctx, rival, f).contradicts()
	})
}

func (l *Library) identical(ctx context.Context, a, b *catalog.File) bool {
	if cmp.Or(a.ELF.BuildID, b.ELF.BuildID) != "" {
		return a.ELF.BuildID == b.ELF.BuildID
	}
	return l.sameContent(ctx, a, b)
}
