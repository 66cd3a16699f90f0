package kernel

import (
	"regexp"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// Advice says what to drop to learn more about the kernel or one of its modules, some of whose frames may be unnamed.
func (k *Kernel) Advice(m *match.Module, unnamed bool) finding.Finding {
	forSlide, forNames, forLines := finding.DropForSlide, finding.DropKernelNames, finding.DropKernelLines
	advice := finding.Finding{BuildID: m.BuildID, Text: debugPackage(k.bound.Profile.Facts.KernelRelease)}
	if m.Kind == model.KernelModule {
		forSlide, forNames, forLines, advice.Module = finding.DropModuleList, finding.DropModuleNames, finding.DropModuleLines, m.KernelName()
	}
	switch {
	case unnamed && k.Reason(m) == model.NoKernelBase:
		return finding.Finding{Kind: forSlide}
	case m.Detail == model.Lines:
		return finding.Finding{}
	case m.Detail == model.NoDetail:
		advice.Kind, advice.Got = forNames, k.bound.Profile.Facts.KernelRelease
	default:
		advice.Kind = forLines
	}
	return advice
}

// debugPackages tells a distribution by the shape of its kernel's release.
var debugPackages = []struct {
	release *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`^(.+\.el\d+uek.*)$`), "kernel-uek-debuginfo-$1.rpm"},
	{regexp.MustCompile(`^(.+\.(el|fc|amzn)\d.*)$`), "kernel-debuginfo-$1.rpm"},
	{regexp.MustCompile(`^(.+-(amd64|arm64|armmp|686-pae|powerpc64le|s390x|riscv64))$`), "linux-image-$1-dbg"},
	{regexp.MustCompile(`^(\d+\.\d+\.\d+-\d+-(generic|lowlatency|aws|azure|gcp|gke|oracle|kvm|oem|nvidia|raspi).*)$`), "linux-image-unsigned-$1-dbgsym"},
	{regexp.MustCompile(`^(.+)-(default|64kb)$`), "kernel-$2-debuginfo-$1"},
}

// debugPackage returns the name of the package that has a distribution kernel's vmlinux, or "".
func debugPackage(release string) string {
	for _, p := range debugPackages {
		if p.release.MatchString(release) {
			return p.release.ReplaceAllString(release, p.name)
		}
	}
	return ""
}
