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

// misfit says why a file cannot be a module's although its name fits, if that is so.
func (l *Library) misfit(ctx context.Context, m request, f *catalog.File) finding.Finding {
	for _, machine := range machines {
		if !strings.HasPrefix(m.machine, machine.prefix) {
			continue
		}
		runs := machine.runs
		if m.Kind == model.VDSO && m.Path == "[vdso32]" {
			runs = runs[len(runs)-1:]
		} else if m.Kind != model.UserFile {
			runs = runs[:1]
		}
		if !slices.Contains(runs, f.ELF.Machine) {
			return finding.Finding{Kind: finding.OtherProcessor, Got: strings.TrimPrefix(f.ELF.Machine.String(), "EM_"), Want: m.machine}
		}
	}
	release := f.ELF.Release
	if m.Kind == model.Kernel && m.release != "" {
		if kernel, err := l.Object(ctx, []*catalog.File{f}); err == nil {
			release = kernel.KernelRelease()
		}
	}
	if m.Kind.InKernel() && release != "" && m.release != "" && release != m.release {
		return finding.Finding{Kind: finding.OtherRelease, Got: release, Want: m.release}
	}
	return finding.Finding{}
}
