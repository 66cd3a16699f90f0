package session

import (
	"fmt"
	"testing"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

// FuzzDrop reaches what lies between the parsers: identifying, matching, placing the kernel, and the collector's list.
func FuzzDrop(f *testing.F) {
	kernel := kernelRecording("_text", "", running+0x1210, xfsBase+0x110, bpfBase+5)
	kernel.SetText(perftest.Arch, "aarch64")
	oops := fmt.Appendf(nil, "Call Trace:\n vfs_read+0x20/0x100\n demo_fail+0x4/0x40 [demo]\n %#x\nKernel Offset: %#x from %#x\n", running+0x1110, slide, linked)
	list := []byte("# symdrop collector: process, inode\n1 10 - files/0-10/app/server\n")
	f.Add(kernel.Bytes(), kallsyms(running, xfsBase), vmlinux(idA, 0))
	f.Add(oops, demoModule(f), vmlinux(idA, 0))
	f.Add(jitRecording(7).Bytes(), perfMap("compiled"), []byte{})
	f.Add(twoContainers("", ""), list, library(idA, "main"))
	f.Add(shopRecording(), fixture(f, "dwarf", "dwz.common"), fixture(f, "dwarf", "dwz.elf"))
	f.Fuzz(func(t *testing.T, recording, companion, program []byte) {
		s := files{"recording": recording, "perf-7.map": companion, "shop": program, "files/0-10/app/server": program}.session(t)
		if p, err := s.Profile(t.Context(), "", Choices{}); err == nil {
			if err := p.Validate(); err != nil {
				t.Fatal(err)
			}
		}
		for _, file := range s.Files() {
			if !file.Used && file.Note == "" {
				t.Errorf("%s is not used, and nothing says why", file.Name)
			}
		}
	})
}
