package session

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/bundle"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms/kallsymstest"
)

func (f files) bundle(t testing.TB) ([]byte, finding.List) {
	t.Helper()
	var out bytes.Buffer
	lacks, err := f.session(t).WriteBundle(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), lacks
}

// withBundle returns the files with a bundle in place of the programs and debug files.
func (f files) withBundle(data []byte) files {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(_ string, data []byte) bool {
		return bytes.HasPrefix(data, []byte(elf.ELFMAG)) && elf.Type(data[16]) != elf.ET_CORE
	})
	rest["release.zip"] = data
	return rest
}

func allFrames(p *model.Profile) string {
	var text strings.Builder
	for i := range p.Samples.Len() {
		stack := p.Samples.At(i).Stack
		for _, id := range p.Stacks.Locations(stack) {
			place := p.Places[id]
			for _, f := range place.Frames {
				fmt.Fprintln(&text, place.Flags, p.Functions[f.Function].Name, f.File, f.Line, p.Modules[place.Module].Evidence)
			}
		}
		fmt.Fprintln(&text, p.Stacks.End(stack))
	}
	return text.String()
}

func TestBundleGivesWhatItsSourcesGive(t *testing.T) {
	for name, dropped := range map[string]files{
		"call chains":  example(t, "files", "system"),
		"stack copies": example(t, "files", "dwarf"),
		"a core":       example(t, "crash"),
		"x86-64 text":  {"bt": gdbCrash(loadedAt, 6), "shop": shop(elf.EM_X86_64, 0, 0).Bytes()},
		"arm64 text":   {"bt": gdbCrash(loadedAt, 6), "shop": shop(elf.EM_AARCH64, 0, 0).Bytes()},
	} {
		data, _ := dropped.bundle(t)
		want := allFrames(dropped.profile(t))
		if got := allFrames(dropped.withBundle(data).profile(t)); got != want || !strings.Contains(want, " main ") && !strings.Contains(want, "Worker::run") {
			t.Errorf("%s: got %.600s\nwant %.600s", name, got, want)
		}
		if again, _ := (files{"release.zip": data}).bundle(t); !bytes.Equal(again, data) {
			t.Errorf("%s: the bundle of a bundle differs from it", name)
		}
	}
}

func TestBundleOfAnotherBuildIsRefused(t *testing.T) {
	data, _ := files{"shop": shop(elf.EM_X86_64, 0, 8).Bytes()}.bundle(t)
	p := files{"bt": crashIn("/opt/shop(+%#[3]x) [%#[2]x]", loadedAt, 4), "release.zip": data}.profile(t)
	wantStacks(t, p, strings.TrimSpace(strings.Repeat("[build-id-mismatch] ", 4)))
}

func TestBundleNamesAKernel(t *testing.T) {
	data, _ := files{"Image": kallsymstest.ARM64(kallsymstest.Layouts["6.4"])}.bundle(t)
	s := files{"oops": []byte("Call trace:\n fn_18+0x4/0x10\n fn_3+0x8/0x10\n"), "release.zip": data}.session(t)
	if m := moduleOf(t, profileOf(t, s, Choices{}), model.KernelPath); len(m.Files) != 1 || !strings.HasPrefix(m.Files[0], "release.zip/") {
		t.Errorf("got %+v", m)
	}
}

func TestBundleSaysWhatItLacks(t *testing.T) {
	all := example(t, "files")
	data, lacks := files{"logmill": all["logmill"], "libcodec.so.debug": all["libcodec.so.debug"]}.bundle(t)
	wantText(t, lacks.String(), "logmill has no debug information", "libcodec.so.debug is only a debug file")
	program, _ := elf.NewFile(bytes.NewReader(all["logmill"]))
	if code, _ := program.Section(".text").Data(); bytes.Contains(data, code[:32]) {
		t.Error("the bundle holds code")
	}
	if _, err := (files{"perf.data": all["perf.data"]}).session(t).WriteBundle(t.Context(), new(bytes.Buffer)); !errors.Is(err, bundle.ErrEmpty) {
		t.Errorf("got %v", err)
	}
}

// Teams keep their bundles. Never remake version1.symbols.zip: a new version gets a new file beside it.
func TestBundleVersion1OpensForEver(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.symbols.zip")
	if err != nil {
		t.Fatal(err)
	}
	dropped := example(t, "files", "dwarf")
	if allFrames(dropped.withBundle(data).profile(t)) != allFrames(dropped.profile(t)) {
		t.Error("it gives other frames than its sources")
	}
	later := bytes.ReplaceAll(data, []byte("symdrop\x00\x01"), []byte("symdrop\x00\x09"))
	wantText(t, fmt.Sprint(dropped.withBundle(later).session(t).Files()), "bundle of version 9")
}

func FuzzBundle(f *testing.F) {
	dropped := files{"bt": gdbCrash(loadedAt, 6), "shop": shop(elf.EM_X86_64, 0, 0).Bytes()}
	data, _ := dropped.bundle(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := dropped.withBundle(data).session(t).Profile(t.Context(), "bt", Choices{}); err != nil {
			t.Fatalf("a damaged bundle cost the backtrace: %v", err)
		}
	})
}
