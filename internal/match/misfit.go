package match

import (
	"context"
	"debug/elf"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// machines lists, by the start of uname's name for an architecture, the files that run on it: its own first.
var machines = []struct {
	prefix string
	runs   []elf.Machine
}{
	{"x86_64", []elf.Machine{elf.EM_X86_64, elf.EM_386}},
	{"i386", []elf.Machine{elf.EM_386}},
	{"i686", []elf.Machine{elf.EM_386}},
	{"aarch64", []elf.Machine{elf.EM_AARCH64, elf.EM_ARM}},
	{"arm64", []elf.Machine{elf.EM_AARCH64, elf.EM_ARM}},
	{"armv7", []elf.Machine{elf.EM_ARM}},
	{"ppc64", []elf.Machine{elf.EM_PPC64, elf.EM_PPC}},
	{"s390", []elf.Machine{elf.EM_S390}},
	{"riscv", []elf.Machine{elf.EM_RISCV}},
}

// vdso32 is the path of the vDSO of a 32-bit process.
const vdso32 = "[vdso32]"

// misfit says why a file cannot be a module's although its name fits, if that is so.
func (m *Matcher) misfit(ctx context.Context, module model.Module, f *catalog.File) finding.Finding {
	for _, machine := range machines {
		if !strings.HasPrefix(m.facts.Arch, machine.prefix) {
			continue
		}
		runs := machine.runs
		if module.Kind == model.VDSO && module.Path == vdso32 {
			runs = runs[len(runs)-1:]
		} else if module.Kind != model.UserFile {
			runs = runs[:1]
		}
		if !slices.Contains(runs, f.ELF.Machine) {
			return finding.Finding{Kind: finding.OtherProcessor, Got: strings.TrimPrefix(f.ELF.Machine.String(), "EM_"), Want: m.facts.Arch}
		}
	}
	release := f.ELF.Release
	if module.Kind == model.Kernel && m.facts.KernelRelease != "" {
		if kernel, err := m.Library.Object(ctx, []*catalog.File{f}); err == nil {
			release = kernel.KernelRelease()
		}
	}
	if module.Kind.InKernel() && release != "" && m.facts.KernelRelease != "" && release != m.facts.KernelRelease {
		return finding.Finding{Kind: finding.OtherRelease, Got: release, Want: m.facts.KernelRelease}
	}
	return finding.Finding{}
}
