package name

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/kernel"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// describe fills in what the Modules view shows. It returns the assignments that were overruled.
func describe(b *match.Binding, k *kernel.Kernel, f *frames) (overruled finding.List) {
	b.Label()
	for _, m := range b.Modules {
		missing := describeFiles(b, k, m, f.of(m.ID))
		m.Next = advise(b.Profile, k, m, f.of(m.ID).hasUnnamed, missing)
		b.Profile.Modules = append(b.Profile.Modules, m.ModuleStatus)
	}
	overruled = b.CheckAssignments()
	b.Profile.Mentioned = mentioned(b.Profile)
	return overruled
}

// describeFiles says which files name a module and how well. It returns the companions that they lack.
func describeFiles(b *match.Binding, k *kernel.Kernel, m *match.Module, names *moduleNames) (missing finding.List) {
	m.Detail = model.NoDetail
	files := slices.Clone(m.ELF)
	switch {
	case m.Object != nil:
		status := m.Object.Status()
		m.Detail = status.Detail
		for _, note := range status.Notes {
			m.Note(note)
		}
		for _, c := range status.Missing {
			missing = append(missing, finding.Finding{Kind: finding.Companion, Got: string(c.Kind), File: c.Name, Want: c.BuildID})
			if c.BuildID != "" {
				m.Companions = append(m.Companions, c.BuildID)
			}
		}
		files = append(files, m.Object.Companions()...)
	case m.List != nil:
		m.Detail, m.Match = model.Names, model.ByAddress
		if b.Assigned(m.Module) == m.List.Name {
			m.Match = model.ByUser
		}
		if m.List.Is(catalog.KernelSymbols) && k.ListMoved() && !k.SlideIsWrong() {
			m.Note(finding.Finding{Kind: finding.ListOtherBoot, File: m.List.Name})
		}
	case names.hasGiven:
		m.Detail, m.Match = model.Names, model.ByRecording
	}
	if names.hasLines {
		m.Detail = model.Lines
	}
	if m.List != nil {
		files = append(files, m.List)
	}
	use := match.Use{Used: true, Note: finding.Finding{Kind: finding.NamesModule, Module: m.Label}}
	if m.Object != nil && m.List == nil && !names.hasFound && (names.wasAsked || !names.hasGiven) {
		use.Used, use.Note.Kind = false, finding.NamesNothing
		if m.Match == model.ByUser && names.wasAsked {
			b.Profile.Warnings.Add(finding.Finding{Kind: finding.AssignedNamesNothing, File: m.ELF[0].Name, Module: m.Label})
		}
	}
	for _, f := range files {
		m.Files = append(m.Files, f.Name)
		b.Uses.Set(f, use)
	}
	return missing
}

const maxNamedCompanions = 3

// advise says what to drop to learn more about a module.
func advise(p *model.Profile, k *kernel.Kernel, m *match.Module, unnamed bool, missing finding.List) (advice finding.Finding) {
	switch {
	case m.ID == 0 && unnamed && p.Kind == model.Trace:
		advice.Kind = finding.DropMaps
	case m.ID == 0 || m.Kind == model.KernelCode:
	case m.Kind == model.Anonymous:
		isStackOrHeap := strings.HasPrefix(m.Path, "[") && !strings.HasPrefix(m.Path, "[anon")
		if m.List == nil && unnamed && !isStackOrHeap {
			advice.Kind = finding.DropJITTable
		}
	case m.Reason == model.Ambiguous && m.List == nil:
		advice.Kind, advice.Module = finding.AssignFile, m.Key
	case m.Kind.InKernel():
		return k.Advice(m, unnamed)
	case len(missing) > 0:
		advice.Kind, advice.Parts = finding.DropCompanions, missing[:min(len(missing), maxNamedCompanions)]
		advice.Count = int64(len(missing) - len(advice.Parts))
	case m.Detail == model.Lines && (m.Object != nil || !unnamed):
	case m.Kind == model.VDSO && m.Object == nil:
		advice.Kind, advice.BuildID = finding.DropVDSO, m.BuildID
	case m.Kind == model.VDSO:
	case m.Path == model.ProgramPath && m.Object == nil:
		advice.Kind, advice.Module = finding.AssignTheProgram, m.Key
	case m.Object == nil:
		return finding.Finding{Kind: finding.DropFile, Module: m.Name(), BuildID: m.BuildID}
	case m.Detail == model.Names:
		return finding.Finding{Kind: finding.DropForLines, Module: m.Name(), BuildID: m.BuildID}
	default:
		return finding.Finding{Kind: finding.DropDebugFile, Module: m.Name(), BuildID: m.BuildID}
	}
	return advice
}

// mentioned returns the files that a profile's findings name beside the recording and the modules' own.
func mentioned(p *model.Profile) []string {
	findings, inUse := append(finding.List{p.Slide.How}, p.Warnings...), map[string]bool{p.Name: true}
	for _, m := range p.Modules {
		findings = append(append(findings, m.Next), m.Notes...)
		for _, file := range m.Files {
			inUse[file] = true
		}
	}
	files := slices.DeleteFunc(findings.Files(), func(file string) bool { return inUse[file] })
	slices.Sort(files)
	return slices.Compact(files)
}
