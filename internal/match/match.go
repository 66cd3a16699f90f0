package match

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A request is a module, with what else is known that bears on its files.
type request struct {
	model.Module
	machine    string // the recording's architecture, if known
	release    string // its kernel's release, if known
	assigned   string // the file that the user chose
	sharesName bool   // a module in another folder has the same name, and no build-id either
}

// A verdict is the files of one build, or the reason why there are none.
type verdict struct {
	files   []*catalog.File
	how     model.Match
	reason  model.Reason
	refused []refusal
}

// A refusal is a file that looked right and was not used.
type refusal struct {
	file *catalog.File
	why  finding.Finding
}

func (r *verdict) refuse(f *catalog.File, reason model.Reason, why finding.Finding) {
	why.File = f.Name
	r.reason, r.refused = reason, append(r.refused, refusal{f, why})
}

// match finds a module's files: by the user's choice, by build-id, or by name if the recording has no id.
func (l *Library) match(ctx context.Context, m request) verdict {
	result := verdict{reason: model.NoFile}
	assigned := l.byName[m.assigned]
	switch {
	case m.BuildID != "":
		result.files, result.how = l.byBuildID[comparableID(m.BuildID)], model.ByBuildID
		if len(result.files) == 0 {
			result.files = l.byTextHash(ctx, m)
		}
		others := l.namesakes(m)
		if len(result.files) > 0 {
			others = nil
		}
		if assigned != nil && assigned.ELF != nil && !slices.Contains(result.files, assigned) && !slices.Contains(others, assigned) {
			others = append(others, assigned)
		}
		for _, f := range others {
			result.refuse(f, model.BuildIDMismatch, finding.Finding{Kind: finding.OtherBuild, Got: describeID(f), BuildID: m.BuildID})
		}
	case assigned != nil && assigned.ELF != nil:
		result.files, result.how = l.sameBuild(assigned), model.ByUser
	default:
		l.matchByName(ctx, m, &result)
	}
	if len(result.files) == 0 {
		return verdict{reason: result.reason, refused: result.refused}
	}
	result.reason = model.Named
	l.followDebugLink(ctx, &result)
	result.files = essential(result.files)
	return result
}

func describeID(f *catalog.File) string {
	if f.ELF.BuildID == "" {
		return "no build-id"
	}
	return "build-id " + f.ELF.BuildID
}

func (l *Library) sameBuild(f *catalog.File) []*catalog.File {
	if f.ELF.BuildID == "" {
		return []*catalog.File{f}
	}
	return l.byBuildID[comparableID(f.ELF.BuildID)]
}

// essential keeps the best file for each purpose, so that copies are never unpacked or opened.
func essential(files []*catalog.File) (kept []*catalog.File) {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b *catalog.File) int { return worth(b) - worth(a) })
	var code, lines, names bool
	for _, f := range files {
		if e := f.ELF; len(kept) == 0 || e.Runnable && !code || e.DWARF && !lines || e.Symtab && !names {
			kept = append(kept, f)
			whole := f.Problem == nil && e.Damage == nil
			code, lines, names = code || whole && e.Runnable, lines || whole && e.DWARF, names || whole && e.Symtab
		}
	}
	return kept
}

func worth(f *catalog.File) (score int) {
	for _, good := range []bool{f.Problem == nil && f.ELF.Damage == nil, f.ELF.DWARF, f.ELF.Symtab, f.ELF.Runnable, f.Parent == nil} {
		if score *= 2; good {
			score++
		}
	}
	return score
}

// namesakes returns the ELF files that a module's name points to.
func (l *Library) namesakes(m request) []*catalog.File {
	name := m.Name()
	var found []*catalog.File
	switch m.Kind {
	case model.Kernel:
		found = l.byBase[kernelName]
	case model.KernelModule:
		found = l.byBase[kernelModuleName+m.KernelName()]
	case model.VDSO:
		found = l.byBase[vdsoName]
	case model.UserFile:
		found = l.byBase[archivedName(m.Path)]
		if found == nil {
			found = l.byBase[name]
		}
		for found == nil && strings.Contains(name, ".so.") {
			name = strings.TrimSuffix(name, path.Ext(name))
			found = l.byBase[sonameName+name]
		}
	}
	return slices.DeleteFunc(slices.Clone(found), func(f *catalog.File) bool { return f.ELF == nil })
}

func (l *Library) matchByName(ctx context.Context, m request, result *verdict) {
	candidates := slices.DeleteFunc(l.namesakes(m), func(f *catalog.File) bool {
		why := l.misfit(ctx, m, f)
		if !why.IsZero() {
			result.refuse(f, model.BuildIDMismatch, why)
		}
		return !why.IsZero()
	})
	if len(candidates) == 0 {
		return
	}
	if slices.ContainsFunc(candidates, func(f *catalog.File) bool { return f.ELF.Runnable }) {
		candidates = slices.DeleteFunc(candidates, func(f *catalog.File) bool { return !f.ELF.Runnable })
	}
	placed := slices.DeleteFunc(slices.Clone(candidates), func(f *catalog.File) bool { return !liesAt(f, m.FilePath()) })
	if len(placed) > 0 {
		candidates = placed
	}
	why := finding.Finding{Module: m.Name()}
	switch {
	case m.Ambiguous:
		why.Kind, why.Module = finding.SharedPath, m.Path
	case m.sharesName && len(placed) == 0:
		why.Kind = finding.SharedName
	case slices.ContainsFunc(candidates[1:], func(f *catalog.File) bool { return !l.identical(ctx, f, candidates[0]) }):
		why.Kind = finding.SeveralFiles
	default:
		result.files, result.how = l.sameBuild(candidates[0]), model.ByName
		return
	}
	for _, f := range candidates {
		result.refuse(f, model.Ambiguous, why)
	}
}

// liesAt reports whether a file was dropped with the folders that it had on the recorded machine, or as gprofng's copy from there.
func liesAt(f *catalog.File, recorded string) bool {
	return f.Base == archivedName(recorded) || strings.HasPrefix(recorded, "/") &&
		slices.ContainsFunc(append([]string{f.Name}, f.Links...), func(name string) bool { return strings.HasSuffix("/"+name, recorded) })
}

func (l *Library) identical(ctx context.Context, a, b *catalog.File) bool {
	if a.ELF.BuildID != "" || b.ELF.BuildID != "" {
		return a.ELF.BuildID == b.ELF.BuildID
	}
	return l.sameContent(ctx, a, b)
}

// followDebugLink adds the debug file that .gnu_debuglink names. Its checksum decides, not its name.
func (l *Library) followDebugLink(ctx context.Context, result *verdict) {
	at := slices.IndexFunc(result.files, func(f *catalog.File) bool { return f.ELF.DebugLink != "" })
	if at < 0 || slices.ContainsFunc(result.files, func(f *catalog.File) bool { return f.ELF.DWARF }) {
		return
	}
	program := result.files[at].ELF
	named := l.byBase[program.DebugLink]
	for _, f := range slices.Concat(named, l.unidentifiedDebugFiles()) {
		if f.ELF == nil || f.ELF.Machine != program.Machine || slices.Contains(result.files, f) {
			continue
		}
		if f.ELF.BuildID == "" || program.BuildID == "" {
			if sum, err := l.checksum(ctx, f); err == nil && sum == program.DebugLinkCRC {
				result.files = append(slices.Clone(result.files), f)
				return
			}
		}
	}
	for _, f := range named {
		if f.ELF != nil && !slices.Contains(result.files, f) {
			result.refuse(f, model.Named, finding.Finding{
				Kind: finding.OtherDebugFile, Other: result.files[at].Name, Got: describeID(f), Want: describeID(result.files[at]),
			})
		}
	}
}

// member returns the library that a mapping shows straight from a zip file, and where in the zip it starts.
// It is contested if another zip of that name has a different library in the same place.
func (l *Library) member(ctx context.Context, module model.Module, offset uint64) (member *catalog.File, start uint64, contested bool) {
	for _, archive := range l.byBase[module.Name()] {
		for _, f := range l.members[archive.ID()] {
			if offset < uint64(f.Offset) || offset-uint64(f.Offset) >= uint64(f.Size) {
				continue
			}
			if member != nil && f.Offset != member.Offset {
				return nil, 0, false
			}
			contested = contested || member != nil && !l.identical(ctx, f, member)
			member, start = f, uint64(f.Offset)
		}
	}
	return member, start, contested
}

// unidentifiedDebugFiles returns the debug files that only a checksum can tie to their program.
func (l *Library) unidentifiedDebugFiles() []*catalog.File {
	return slices.DeleteFunc(slices.Clone(l.byKind[catalog.ELF]), func(f *catalog.File) bool {
		return f.ELF.BuildID != "" || f.ELF.Runnable || f.ELF.SplitDWARF
	})
}
