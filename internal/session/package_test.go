package session

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/files/archive/archivetest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func kernelPackage(t *testing.T) []byte {
	xfs := elftest.File{Type: elf.ET_REL, BuildID: idB, Symbols: []elftest.Symbol{{Name: "xfs_read", Size: 0x100, Type: elf.STT_FUNC, Section: ".text"}}}
	xfs.Sections = []elftest.Section{elftest.Text(0, 0x1000), {Name: ".modinfo", Data: []byte("name=xfs\x00")}, {Name: ".gnu.linkonce.this_module", Size: 8}}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i, data := range [][]byte{vmlinux(idA, 0), xfs.Bytes(), library("", "last")} {
		if err := w.WriteHeader(&tar.Header{Name: []string{"vmlinux", "xfs.ko", "last"}[i], Size: int64(len(data))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(data); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archivetest.Deb(archivetest.XZ(out.Bytes(), 4096))
}

func TestAKernelPackageIsReadAsFarAsARecordingNeeds(t *testing.T) {
	s := files{"kernel.deb": kernelPackage(t)}.session(t)
	listed := func(name string) bool {
		return slices.ContainsFunc(s.Files(), func(f FileStatus) bool { return f.Name == "kernel.deb/"+name })
	}
	if !listed("vmlinux") || listed("xfs.ko") {
		t.Errorf("got %+v", s.Files())
	}
	files{"perf.data": kernelRecording("_text", idA, xfsBase+0x10, running+0x1210).Bytes()}.addTo(t, s)
	wantStacks(t, profileOf(t, s, Choices{}), "xfs_read vfs_read")
	if wantText(t, statusOf(t, s, "kernel.deb").Note, "when a recording needs them"); listed("last") {
		t.Errorf("got %+v", s.Files())
	}
}
