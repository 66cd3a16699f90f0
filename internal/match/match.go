package match

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A verdict is the files of one build, or the reason why there are none.
type verdict struct {
	files   []*catalog.File
	lead    *catalog.File // the one that was matched, which brought the others
	how     model.Match
	reason  model.Reason
	refused []refusal
}

// A refusal is files that looked right and were not used. Many modules may share one long list.
type refusal struct {
	files []*catalog.File
	why   func(*catalog.File) finding.Finding
}

func (v *verdict) refuse(files []*catalog.File, reason model.Reason, why func(*catalog.File) finding.Finding) {
	if len(files) > 0 {
		v.reason, v.refused = reason, append(v.refused, refusal{files, why})
	}
}

func (r refusal) of(f *catalog.File) finding.Finding {
	why := r.why(f)
	why.File = f.Name
	return why
}

func always(why finding.Finding) func(*catalog.File) finding.Finding {
	return func(*catalog.File) finding.Finding { return why }
}

// match finds a module's files: by build-id; or, if the recording has none, by the user's choice or by name.
// The member is the library that the module's zip holds at the mapped offset.
func (m *Matcher) match(ctx context.Context, module model.Module, member *catalog.File) verdict {
	l, result := m.Library, verdict{reason: model.NoFile}
	assigned := l.byName[m.Assigned(module)]
	if assigned != nil && assigned.ELF == nil {
		assigned = nil
	}
	switch ext := path.Ext(module.Name()); {
	case module.Kind == model.Anonymous || module.Kind == model.KernelCode:
	case member == nil && (ext == ".apk" || ext == ".zip" || ext == ".jar"): // the offsets are the zip's, not the library's
	case module.BuildID != "":
		result = l.matchByID(ctx, module, cmp.Or(assigned, member))
	case assigned != nil:
		result.files, result.how = l.sameBuild(assigned), model.ByUser
	default:
		known := member
		if known == nil || module.Ambiguous {
			known = l.collectedCopy(ctx, module)
		}
		if known == nil || known.ELF == nil {
			result = m.matchByName(ctx, module)
		} else if m.test(ctx, module, []*catalog.File{known}, &result) != nil {
			result.files, result.how = l.sameBuild(known), model.ByName
		}
	}
	if len(result.files) == 0 {
		result.how = model.Unmatched
		return result
	}
	result.reason, result.lead = model.Named, result.files[0]
	return l.complete(ctx, result)
}

// matchByID also says why the files that the module's name points to, and the chosen one, are of no use.
func (l *Library) matchByID(ctx context.Context, module model.Module, chosen *catalog.File) verdict {
	result := verdict{files: l.byBuildID[comparableID(module.BuildID)], how: model.ByBuildID, reason: model.NoFile}
	if len(result.files) == 0 {
		result.files = l.byTextHash(ctx, module)
	}
	why := func(f *catalog.File) finding.Finding {
		return finding.Finding{Kind: finding.OtherBuild, Got: describeID(f), BuildID: module.BuildID}
	}
	if len(result.files) == 0 {
		result.refuse(l.namesakes(module), model.BuildIDMismatch, why)
	}
	if chosen != nil && !slices.Contains(result.files, chosen) {
		result.refuse([]*catalog.File{chosen}, model.BuildIDMismatch, why)
	}
	return result
}

// complete adds the debug file that a checksum ties to the verdict's files, and leaves out copies.
func (l *Library) complete(ctx context.Context, result verdict) verdict {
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
	for _, good := range []bool{f.Problem == nil && f.ELF.Damage == nil, !f.ELF.Bundled, f.ELF.DWARF, f.ELF.Symtab, f.ELF.Runnable, f.Parent == nil} {
		if score *= 2; good {
			score++
		}
	}
	return score
}

// followDebugLink adds the debug file that .gnu_debuglink names. Its checksum decides, not its name.
func (l *Library) followDebugLink(ctx context.Context, result *verdict) {
	at := slices.IndexFunc(result.files, func(f *catalog.File) bool { return f.ELF.DebugLink != "" })
	if at < 0 || slices.ContainsFunc(result.files, func(f *catalog.File) bool { return f.ELF.DWARF }) {
		return
	}
	program := result.files[at].ELF
	named := l.byBase[program.DebugLink]
	for _, f := range slices.Concat(named, slices.DeleteFunc(slices.Clone(l.unidentified), isRunnable)) {
		if f.ELF.Machine != program.Machine || slices.Contains(result.files, f) {
			continue
		}
		if f.ELF.BuildID == "" || program.BuildID == "" {
			if sum, err := l.checksum(ctx, f); err == nil && sum == program.DebugLinkCRC {
				result.files = append(slices.Clone(result.files), f)
				return
			}
		}
	}
	stripped := result.files[at]
	others := slices.DeleteFunc(slices.Clone(named), func(f *catalog.File) bool { return slices.Contains(result.files, f) })
	result.refuse(others, model.Named, func(f *catalog.File) finding.Finding {
		return finding.Finding{Kind: finding.OtherDebugFile, Other: stripped.Name, Got: describeID(f), Want: describeID(stripped)}
	})
}

// member returns the library that a mapping shows straight from a zip file, and where in the zip it starts.
// It is contested if another zip of that name has a different library in the same place.
func (l *Library) member(ctx context.Context, module model.Module, offset uint64) (member *catalog.File, start uint64, contested bool) {
	for _, archive := range l.archives[module.Name()] {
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

func isRunnable(f *catalog.File) bool { return f.ELF.Runnable }
