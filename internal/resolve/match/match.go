package match

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/gprofng"
)

// A Request is a module, with what else is known that bears on its files.
type Request struct {
	model.Module
	Machine  string // the recording's architecture, if known
	Release  string // its kernel's release, if known
	Assigned string // the file that the user chose
	Rivalled bool   // a module in another folder has the same name, and no build-id either
}

// A Result is the files of one build, or the reason why there are none.
type Result struct {
	Files   []*catalog.File
	How     model.Match
	Reason  model.Reason
	Refused []Refusal
}

// A Refusal is a file that looked right and was not used.
type Refusal struct {
	File *catalog.File
	Why  string // a sentence
}

func (r *Result) refuse(f *catalog.File, reason model.Reason, format string, args ...any) {
	r.Reason = reason
	r.Refused = append(r.Refused, Refusal{f, fmt.Sprintf(format, args...)})
}

// Match finds a module's files: by the user's choice, by build-id, or by name if the recording has no id.
func (l *Library) Match(ctx context.Context, m Request) Result {
	result := Result{Reason: model.NoFile}
	assigned := l.byName[m.Assigned]
	switch {
	case m.BuildID != "":
		result.Files, result.How = l.byBuildID[comparableID(m.BuildID)], model.ByBuildID
		others := l.namesakes(m)
		if len(result.Files) > 0 {
			others = nil
		}
		if assigned != nil && assigned.ELF != nil && !slices.Contains(result.Files, assigned) && !slices.Contains(others, assigned) {
			others = append(others, assigned)
		}
		for _, f := range others {
			result.refuse(f, model.BuildIDMismatch, "%s is of another build: it has %s, and the recording needs build-id %s.", f.Name, describeID(f), m.BuildID)
		}
	case assigned != nil && assigned.ELF != nil:
		result.Files, result.How = l.sameBuild(assigned), model.ByUser
	default:
		l.matchByName(ctx, m, &result)
	}
	if len(result.Files) == 0 {
		return Result{Reason: result.Reason, Refused: result.Refused}
	}
	result.Reason = model.Named
	l.followDebugLink(ctx, &result)
	result.Files = essential(result.Files)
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
func (l *Library) namesakes(m Request) []*catalog.File {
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
		found = l.byBase[gprofng.ArchivedName(m.Path)]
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

func (l *Library) matchByName(ctx context.Context, m Request, result *Result) {
	candidates := slices.DeleteFunc(l.namesakes(m), func(f *catalog.File) bool {
		why := l.misfit(ctx, m, f)
		if why != "" {
			result.refuse(f, model.BuildIDMismatch, "%s %s.", f.Name, why)
		}
		return why != ""
	})
	if len(candidates) == 0 {
		return
	}
	if slices.ContainsFunc(candidates, func(f *catalog.File) bool { return f.ELF.Runnable }) {
		candidates = slices.DeleteFunc(candidates, func(f *catalog.File) bool { return !f.ELF.Runnable })
	}
	placed := slices.DeleteFunc(slices.Clone(candidates), func(f *catalog.File) bool { return !liesAt(f, m.Path) })
	if len(placed) > 0 {
		candidates = placed
	}
	why := ""
	switch {
	case m.Ambiguous:
		why = "Several files were sampled as " + m.Path + ", and the recording does not say which is which"
	case m.Rivalled && len(placed) == 0:
		why = "Files in several folders were sampled as " + m.Name() + ", and the recording has no build-ids for them"
	case slices.ContainsFunc(candidates[1:], func(f *catalog.File) bool { return !l.identical(ctx, f, candidates[0]) }):
		why = "Several different files fit " + m.Name() + ", and the recording has no build-id for it"
	default:
		result.Files, result.How = l.sameBuild(candidates[0]), model.ByName
		return
	}
	for _, f := range candidates {
		result.refuse(f, model.Ambiguous, "%s, so %s is not used unless you assign it.", why, f.Name)
	}
}

// liesAt reports whether a file was dropped with the folders that it had on the recorded machine, or as gprofng's copy from there.
func liesAt(f *catalog.File, recorded string) bool {
	recorded = strings.TrimSuffix(recorded, " (deleted)")
	return f.Base == gprofng.ArchivedName(recorded) || strings.HasPrefix(recorded, "/") &&
		slices.ContainsFunc(append([]string{f.Name}, f.Links...), func(name string) bool { return strings.HasSuffix("/"+name, recorded) })
}

func (l *Library) identical(ctx context.Context, a, b *catalog.File) bool {
	if a.ELF.BuildID != "" || b.ELF.BuildID != "" {
		return a.ELF.BuildID == b.ELF.BuildID
	}
	return l.SameContent(ctx, a, b)
}

// SameContent reports whether one file is a copy of another.
func (l *Library) SameContent(ctx context.Context, a, b *catalog.File) bool {
	if a == b || a.Size != b.Size {
		return a == b
	}
	sumA, errA := l.checksum(ctx, a)
	sumB, errB := l.checksum(ctx, b)
	return errA == nil && errB == nil && sumA == sumB
}

// followDebugLink adds the debug file that .gnu_debuglink names. Its checksum decides, not its name.
func (l *Library) followDebugLink(ctx context.Context, result *Result) {
	at := slices.IndexFunc(result.Files, func(f *catalog.File) bool { return f.ELF.DebugLink != "" })
	if at < 0 || slices.ContainsFunc(result.Files, func(f *catalog.File) bool { return f.ELF.DWARF }) {
		return
	}
	program := result.Files[at].ELF
	named := l.byBase[program.DebugLink]
	for _, f := range slices.Concat(named, l.unidentifiedDebugFiles()) {
		if f.ELF == nil || f.ELF.Machine != program.Machine || slices.Contains(result.Files, f) {
			continue
		}
		if f.ELF.BuildID == "" || program.BuildID == "" {
			if sum, err := l.checksum(ctx, f); err == nil && sum == program.DebugLinkCRC {
				result.Files = append(slices.Clone(result.Files), f)
				return
			}
		}
	}
	for _, f := range named {
		if f.ELF != nil && !slices.Contains(result.Files, f) {
			result.refuse(f, model.Named, "%s is the debug file of another build than %s: it has %s, against %s, and does not fit its .gnu_debuglink.",
				f.Name, result.Files[at].Name, describeID(f), describeID(result.Files[at]))
		}
	}
}

// Member returns the library that a mapping shows straight from a zip file, and where in the zip it starts.
// It is rivalled if another zip of that name has a different library in the same place.
func (l *Library) Member(ctx context.Context, module model.Module, offset uint64) (member *catalog.File, start uint64, rivalled bool) {
	for _, archive := range l.byBase[module.Name()] {
		for _, f := range l.members[archive] {
			if offset < uint64(f.Offset) || offset-uint64(f.Offset) >= uint64(f.Size) {
				continue
			}
			if member != nil && f.Offset != member.Offset {
				return nil, 0, false
			}
			rivalled = rivalled || member != nil && !l.identical(ctx, f, member)
			member, start = f, uint64(f.Offset)
		}
	}
	return member, start, rivalled
}

// Wanted returns a test for whether some module may need a file. It is a hint for what to keep unpacked.
func Wanted(modules []model.Module) func(*catalog.File) bool {
	wanted := map[string]bool{}
	for _, m := range modules {
		switch {
		case m.BuildID != "":
			wanted[comparableID(m.BuildID)] = true
		case m.Kind == model.Kernel:
			wanted[kernelName] = true
		case m.Kind == model.KernelModule:
			wanted[kernelModuleName+m.KernelName()] = true
		default:
			wanted[m.Name()] = true
		}
	}
	return func(f *catalog.File) bool {
		return f.ELF != nil && slices.ContainsFunc(slices.Concat(buildIDsOf(f), baseNamesOf(f)), func(key string) bool { return wanted[key] })
	}
}
