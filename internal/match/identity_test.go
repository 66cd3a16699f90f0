package match

import (
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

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
		"/SYSV00000000 (deleted)": model.Anonymous, "anon_inode:[io_uring]": model.Anonymous, "[vdso32]": model.VDSO,
	} {
		if got := UserModule(name); got.Kind != want {
			t.Errorf("%q: got %+v", name, got)
		}
	}
}

func TestArchivedName(t *testing.T) {
	for path, want := range map[string]string{
		"/usr/lib/x86_64-linux-gnu/libc.so.6": "libc.so.6_dnWuQRcLhw9", "/opt/demo/bin/indexer": "indexer_uu1Ab4_3BG8",
	} {
		if got := archivedName(path); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
