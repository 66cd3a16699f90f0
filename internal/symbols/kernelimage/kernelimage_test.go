package kernelimage_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms/kallsymstest"
	"github.com/symdrop/symdrop/internal/symbols/kernelimage"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

func checkKernel(t *testing.T, image []byte, text uint64) {
	t.Helper()
	r, err := kernelimage.ToELF(t.Context(), image)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := io.ReadAll(r)
	if _, err := elf.NewFile(bytes.NewReader(data)); err != nil {
		t.Fatalf("debug/elf refuses the result: %v", err)
	}
	file, err := elffile.Open(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	o := object.New([]*elffile.File{file}, nil, source.Heap{})
	if file.BuildID != kallsymstest.BuildID || !file.IsKernel() || o.KernelRelease() != "6.1.0-test" {
		t.Errorf("got the build-id %q and the release %q", file.BuildID, o.KernelRelease())
	}
	for offset, want := range map[uint64]string{0: "fn_0", 0x12f: "fn_18", kallsymstest.TextSize - 1: "fn_1023", kallsymstest.TextSize: ""} {
		if got, _ := o.SymbolAt(text + offset); got.Name != want {
			t.Errorf("at +%#x: got %q, want %q", offset, got.Name, want)
		}
	}
}

func TestEveryKernel(t *testing.T) {
	for name, layout := range kallsymstest.Layouts {
		t.Run(name, func(t *testing.T) {
			checkKernel(t, kallsymstest.AMD64(layout).Bytes(), kallsymstest.AMD64Text)
			checkKernel(t, kallsymstest.ARM64(layout), kallsymstest.ARM64Text)
		})
	}
}

func TestKernelWithoutKallsyms(t *testing.T) {
	file := kallsymstest.AMD64(kallsymstest.Layouts["6.4"])
	clear(file.Sections[1].Data)
	if _, err := kernelimage.ToELF(t.Context(), file.Bytes()); !errors.Is(err, kallsyms.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func FuzzToELF(f *testing.F) {
	f.Add(kallsymstest.AMD64(kallsymstest.Layouts["5.10"]).Bytes())
	f.Add(kallsymstest.ARM64(kallsymstest.Layouts["6.15"]))
	f.Fuzz(func(t *testing.T, image []byte) {
		if r, err := kernelimage.ToELF(t.Context(), bytes.Clone(image)); err == nil {
			data, _ := io.ReadAll(r)
			if _, err := elffile.Open(bytes.NewReader(data)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
