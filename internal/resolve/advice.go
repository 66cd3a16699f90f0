package resolve

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

const mostNamedCompanions = 3

// nextStep says what to drop to learn more about a module.
func (r *resolver) nextStep(m *module, missing []string) string {
	build := ""
	if m.BuildID != "" {
		build = " with build-id " + m.BuildID
	}
	switch {
	case m.id == 0 || m.Kind == model.KernelCode:
		return r.adviceOnStrays(m)
	case m.Kind == model.Anonymous:
		if m.list != nil || !m.unnamed || strings.HasPrefix(m.Path, "[") && !strings.HasPrefix(m.Path, "[anon") {
			return ""
		}
		return "If this is JIT code, drop the process's /tmp/perf-PID.map or jit-PID.dump."
	case m.reason == model.Ambiguous && m.list == nil:
		return fmt.Sprintf("Assign the right file to %s, or record with perf record --buildid-mmap.", m.Key)
	case m.Kind.InKernel():
		return r.adviceOnKernel(m, build)
	case len(missing) > 0:
		return "Drop " + strings.Join(missing[:min(len(missing), mostNamedCompanions)], " and ") + moreThan(len(missing), mostNamedCompanions) + "."
	case m.Detail == model.Lines && (m.object != nil || !m.unnamed):
		return ""
	case m.Kind == model.VDSO && m.object == nil:
		return "Drop the recorded kernel's vDSO" + build + ". perf archive, the collector script and the kernel's debug package have it."
	case m.Kind == model.VDSO:
		return ""
	case m.Path == model.ProgramPath && m.object == nil:
		return "The list does not say which program these addresses are in. Drop its file and assign that to " + m.Key + "."
	case m.object == nil:
		return "Drop " + m.Name() + build + ", and its debug file if it is stripped."
	case m.Detail == model.Names:
		return "For lines and inlined calls, drop the debug file or debug package of " + m.Name() + build + "."
	}
	return "Drop the debug file or debug package of " + m.Name() + build + "."
}

func moreThan(count, shown int) string {
	if count <= shown {
		return ""
	}
	return fmt.Sprintf(", and %d more such files", count-shown)
}

func describeCompanion(c object.Companion) string {
	text := "the " + string(c.Kind) + " file " + c.Name
	if c.BuildID != "" {
		text += " (build-id " + c.BuildID + ")"
	}
	return text
}

func (r *resolver) adviceOnStrays(m *module) string {
	if m.id == 0 && m.unnamed && r.profile.Kind == model.Trace {
		return "To place user addresses, drop the process's /proc/PID/maps, copied while it ran."
	}
	return ""
}

func (r *resolver) adviceOnKernel(m *module, build string) string {
	k := &r.kernel
	unplaced := m.unnamed && k.reasonFor(m) == model.NoKernelBase
	file := "vmlinux" + build
	if m.Kind == model.KernelModule {
		file = m.KernelName() + ".ko" + build + ", with its debug information"
	}
	if name := debugPackage(r.profile.Facts.KernelRelease); name != "" {
		file = "the package " + name + ", or " + file
	}
	switch {
	case unplaced && m.Kind == model.KernelModule:
		return "Drop /proc/modules or /proc/kallsyms, copied as root during the same boot."
	case unplaced:
		return "Drop /proc/kallsyms, copied as root during the same boot, or give the kernel's slide (0 if KASLR was off)."
	case m.Detail == model.Lines:
		return ""
	case m.Detail == model.NoDetail:
		return "For names, drop /proc/kallsyms, copied as root. For lines too, drop " + file + "."
	}
	return "For lines and inlined calls, drop " + file + "."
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
