package session

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

// A step is 16 bytes of code, with a call that returns to its offset 12. Instructions start at 0 and 7 on x86-64.
var steps = map[elf.Machine]string{
	elf.EM_X86_64:  "\x48\xc7\xc1\x01\x00\x00\x00" + "\xe8\x00\x01\x00\x00" + "\x48\x83\xc0\x01",
	elf.EM_AARCH64: "\x1f\x20\x03\xd5" + "\x1f\x20\x03\xd5" + "\x40\x00\x00\x94" + "\x1f\x20\x03\xd5",
}

const afterCall = 12

// build returns a program of one function, whose code a change has moved on by some bytes.
func build(machine elf.Machine, function string, moved int) []byte {
	f := elftest.Library("", elftest.Func(function, 0x1000, 0x1000+uint64(moved)))
	nop := map[elf.Machine]string{elf.EM_X86_64: "\x90", elf.EM_AARCH64: "\x1f\x20\x03\xd5"}[machine]
	code := strings.Repeat(nop, moved/len(nop)) + strings.Repeat(steps[machine], 0x1000)
	f.Machine, f.Sections[0].Size, f.Sections[0].Data = machine, 0, []byte(code[:0x10000])
	return f.Bytes()
}

// run records a build whose code was moved by so much, called from a library.
func run(f *perftest.File, pid int32, path string, moved uint64) *perftest.File {
	const libc = base + 0x100000
	f.Map(perftest.Mapping{PID: pid, Start: base, Size: 0x10000, Offset: 0x1000, Path: path, Inode: uint64(pid)})
	f.Library(pid, 1, libc, "/lib/libc.so.6", idB)
	for i := range uint64(8) {
		f.Sample(pid, 2, base+moved+16*i, base+moved+16*i+0x100+afterCall, libc+0x10)
	}
	return f
}

func wantNames(t *testing.T, p *model.Profile, want ...string) {
	t.Helper()
	var got []string
	for _, stack := range slices.Compact(stacks(p)) {
		got = append(got, strings.Fields(stack)[0])
	}
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q\nmodules: %+v", got, want, p.Modules)
	}
}

func TestAFileWithoutABuildIDMustFitTheAddresses(t *testing.T) {
	recording := run(perftest.New(), 7, "/bin/app", 0).Bytes()
	for machine, checked := range map[elf.Machine]int{elf.EM_X86_64: 17, elf.EM_AARCH64: 9} {
		p := files{"perf.data": recording, "app": build(machine, "right", 0)}.profile(t)
		wantNames(t, p, "right")
		wantText(t, new(moduleOf(t, p, "app")).Unverified().String(), fmt.Sprintf("by name; %d of %d checked", checked, checked))

		s := files{"perf.data": recording, "app": build(machine, "next", 8)}.session(t)
		p = profileOf(t, s, Choices{})
		wantNames(t, p, "[build-id-mismatch]")
		wantText(t, p.Warnings.String(), "app is of another build", fmt.Sprintf("of %d checked", checked))

		p = profileOf(t, s, Choices{Assign: map[string]string{"app": "app"}})
		wantNames(t, p, "next")
		wantText(t, p.Warnings.String(), "probably wrong")
	}
}

func TestJunkInACallChainDoesNotRefuseTheRightFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for machine := range steps {
		f := run(perftest.New(), 7, "/bin/app", 0)
		for range 20 {
			junk := base + random.Uint64N(0x1000)
			f.Sample(7, 3, base, junk, 0x1234, junk+1, base+0x100010)
		}
		wantNames(t, files{"perf.data": f.Bytes(), "app": build(machine, "right", 0)}.profile(t), "right")
	}
}

func TestAMappingMustFitTheSegment(t *testing.T) {
	f := perftest.New()
	f.Map(perftest.Mapping{PID: 7, Start: base, Size: 0x11000, Offset: 0x1000, Path: "/bin/app"})
	f.Sample(7, 2, base)
	wantNames(t, files{"perf.data": f.Bytes(), "app": build(elf.EM_X86_64, "smaller", 0)}.profile(t), "[build-id-mismatch]")
}

func TestBacktracesAreEvidenceToo(t *testing.T) {
	for _, trace := range []string{
		"./app(+0x100c)[0x55555555500c]\n./app(+0x111c)[0x55555555511c]\n",
		"./app(work+0xc)[0x55555555500c]\n./app(work+0x11c)[0x55555555511c]\n",
	} {
		for moved, want := range map[int]int{0: 1, 3: 0} {
			p := files{"crash.txt": []byte(trace), "app": build(elf.EM_X86_64, "work", moved)}.profile(t)
			if m := moduleOf(t, p, "app"); len(m.Files) != want {
				t.Errorf("%q, moved by %d: %+v", trace, moved, m)
			}
		}
	}
}

func TestEvidenceChoosesAmongNamesakes(t *testing.T) {
	recording := run(perftest.New(), 7, "/bin/app", 0).Bytes()
	right, twin, next := build(elf.EM_X86_64, "right", 0), build(elf.EM_X86_64, "twin", 0), build(elf.EM_X86_64, "next", 3)
	wantNames(t, files{"perf.data": recording, "a/app": next, "b/app": right}.profile(t), "right")
	wantNames(t, files{"perf.data": recording, "app": next, "old/app": right}.profile(t), "right")
	wantNames(t, files{"perf.data": recording, "a/app": twin, "b/app": right}.profile(t), "[ambiguous]")
	wantNames(t, files{"b/perf.data": recording, "a/app": twin, "b/app": right}.profile(t), "right")
}

func TestEvidenceChoosesAmongContainersOnlyIfItIsDecisive(t *testing.T) {
	one, two := build(elf.EM_X86_64, "one", 0), build(elf.EM_X86_64, "two", 3)
	different := run(run(perftest.New(), 7, "/app/server", 0), 8, "/app/server", 3).Bytes()
	wantNames(t, files{"perf.data": different, "a/server": one, "b/server": two}.profile(t), "one", "two")
	wantNames(t, files{"perf.data": different, "server": two}.profile(t), "[ambiguous]", "two")

	alike := run(run(perftest.New(), 7, "/app/server", 0), 8, "/app/server", 0).Bytes()
	wantNames(t, files{"perf.data": alike, "server": one}.profile(t), "[ambiguous]")
}

func TestAFileThatNamesNothingIsNotSaidToName(t *testing.T) {
	s := files{"perf.data": sampleIn("/bin/app", "").Bytes(), "other": elftest.Library("").Bytes()}.session(t)
	p := profileOf(t, s, Choices{Assign: map[string]string{"app": "other"}})
	wantText(t, p.Warnings.String(), "other is assigned to app, but names none")
	if status := statusOf(t, s, "other"); status.Used || strings.HasPrefix(status.Note, "Names") {
		t.Errorf("got %+v", status)
	}
}

func TestATypedSlideIsHeldAgainstTheRecording(t *testing.T) {
	f := perftest.New()
	f.MapKernel("_text", running, textSize, idA)
	f.Sample(7, 2, perftest.Kernel, running+0x1210)
	for name, data := range map[string][]byte{"vmlinux": vmlinux(idA, 0), "kallsyms": kallsyms(running, 0)} {
		s := files{"perf.data": f.Bytes(), name: data}.session(t)
		if p := profileOf(t, s, Choices{KernelSlide: new(slide)}); p.Warnings != nil {
			t.Errorf("%s and the right slide: %v", name, p.Warnings)
		}
		p := profileOf(t, s, Choices{KernelSlide: new(slide + 0x100)})
		wantText(t, p.Warnings.String(), "0x1c400100, contradicts the recording, which has 0x1c400000")
		if moduleOf(t, p, model.KernelPath).Notes.Has(finding.ListOtherBoot) {
			t.Errorf("%s is blamed", name)
		}
	}
}

func TestACutKallsymsIsToldOf(t *testing.T) {
	f := perftest.New()
	f.MapKernel("_text", running, textSize, idA)
	f.Sample(7, 2, perftest.Kernel, running+0x1410)
	cut, _, _ := bytes.Cut(kallsyms(running, 0), []byte("edule"))
	p := files{"perf.data": f.Bytes(), "kallsyms": cut}.profile(t)
	wantNames(t, p, "[no-symbol]")
	wantText(t, p.Warnings.String(), "kallsyms is cut short")
}
