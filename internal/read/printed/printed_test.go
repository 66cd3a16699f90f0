package printed

import (
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

func TestCutGroup(t *testing.T) {
	for text, want := range map[string][2]string{
		"f(int) (/opt/a (deleted))": {"f(int)", "/opt/a (deleted)"},
		"(libc.so.6+0x10)":          {"", "libc.so.6+0x10"},
		"f(int, long)":              {"f(int, long)", ""},
		"unbalanced)":               {"unbalanced)", ""},
	} {
		if before, group, _ := CutGroup(text, "()"); [2]string{before, group} != want {
			t.Errorf("%q gives %q and %q", text, before, group)
		}
	}
}

func TestModules(t *testing.T) {
	for name, want := range map[string]model.Module{
		"[kernel.kallsyms]":               {Path: model.KernelPath, Kind: model.Kernel},
		"/usr/lib/debug/boot/vmlinux-6.1": {Path: model.KernelPath, Kind: model.Kernel},
		"xfs":                             {Path: "[xfs]", Kind: model.KernelModule},
		"/lib/modules/6.1/xfs.ko":         {Path: "/lib/modules/6.1/xfs.ko", Kind: model.KernelModule},
		"bpf":                             {Path: "[bpf]", Kind: model.KernelCode},
	} {
		if got := KernelModule(name); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for name, want := range map[string]model.ModuleKind{
		"/opt/shop": model.UserFile, "linux-vdso.so.1": model.VDSO, "": model.Anonymous, "[heap]": model.Anonymous, "/tmp/perf-7.map": model.Anonymous,
	} {
		if got := UserModule(name); got.Kind != want {
			t.Errorf("%q: got %+v", name, got)
		}
	}
}
