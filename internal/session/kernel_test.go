package session

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

const (
	linked   uint64 = 0xffffffff81000000
	slide    uint64 = 0x1c400000
	running         = linked + slide
	xfsBase  uint64 = 0xffffffffc0397000
	bpfBase  uint64 = 0xffffffffc0900000
	textSize        = 0x4000
)

// kernelSymbols has _stext a page after _text, as on arm64, and start_kernel past _etext.
var kernelSymbols = []struct {
	name   string
	offset uint64
}{
	{"_text", 0}, {"_stext", 0x1000}, {"do_exit", 0x1100}, {"vfs_read", 0x1200}, {"asm_sysvec_apic_timer_interrupt", 0x1300},
	{"schedule", 0x1400}, {"last", 0x1500}, {"_etext", textSize}, {"_sinittext", 0x8000}, {"start_kernel", 0x8100}, {"_einittext", 0x8200},
}

// kallsyms returns the list of a boot. A module address of 0 makes it a System.map.
func kallsyms(text, xfs uint64) []byte {
	var list []byte
	for _, s := range kernelSymbols {
		list = fmt.Appendf(list, "%016x T %s\n", text+s.offset, s.name)
	}
	if xfs != 0 {
		list = fmt.Appendf(list, "%x t xfs_read\t[xfs]\n%x t xfs_write\t[xfs]\n%x t xfs_last\t[xfs]\n", xfs, xfs+0x100, xfs+0x200)
		list = fmt.Appendf(list, "%x t bpf_prog_listed\t[bpf]\n", bpfBase)
	}
	return list
}

// vmlinux returns a kernel in which the functions from vfs_read on are moved, if it is to be another build.
func vmlinux(buildID string, moved uint64) []byte {
	f := elftest.File{Type: elf.ET_EXEC, BuildID: buildID, Sections: []elftest.Section{
		elftest.Text(linked, 0x9000), {Name: ".init.text", Size: 8}, {Name: "__ksymtab", Size: 8}, {Name: "__param", Size: 8}, {Name: "__ksymtab_strings", Size: 8},
	}}
	for _, s := range kernelSymbols {
		if s.offset >= 0x1200 {
			s.offset += moved
		}
		f.Symbols = append(f.Symbols, elftest.Func(s.name, linked+s.offset, 0xf0))
	}
	return f.Bytes()
}

func kernelRecording(anchor, buildID string, chain ...uint64) *perftest.File {
	f := perftest.New()
	start := running + map[string]uint64{"_stext": 0x1000}[anchor]
	f.MapKernel(anchor, start, running+textSize-start, buildID)
	f.Map(perftest.Mapping{PID: -1, Start: xfsBase, Size: 0x1000, Path: "/lib/modules/xfs.ko"})
	f.Sample(0, 1, append([]uint64{perftest.Kernel}, chain...)...)
	return f
}

func TestTheKernelIsRelocatedAgainstItsOwnAnchor(t *testing.T) {
	for _, anchor := range []string{"_text", "_stext"} {
		for name, symbols := range map[string][]byte{
			"vmlinux": vmlinux(idA, 0), "System.map": kallsyms(linked, 0), "kallsyms": kallsyms(running, xfsBase), "other boot": kallsyms(linked+0x2000000, 0),
		} {
			p := files{"perf.data": kernelRecording(anchor, idA, running+0x1210, running+0x8110).Bytes(), "symbols": symbols}.profile(t)
			wantStacks(t, p, "vfs_read start_kernel")
			if hasLinkAddresses := name == "vmlinux" || name == "System.map"; hasLinkAddresses && (p.Slide.Offset != slide || !strings.HasPrefix(p.Slide.How.String(), anchor)) {
				t.Errorf("%s with %s: got %+v", anchor, name, p.Slide)
			}
		}
	}
}

func TestAnotherBootsModulesAreRebased(t *testing.T) {
	recording := kernelRecording("_text", "", xfsBase+0x110, bpfBase+5).Bytes()
	wantStacks(t, files{"perf.data": recording, "kallsyms": kallsyms(running, xfsBase)}.profile(t), "xfs_write bpf_prog_listed")
	p := files{"perf.data": recording, "kallsyms": kallsyms(linked+0x200000, xfsBase-0x5000)}.profile(t)
	wantStacks(t, p, "xfs_write [no-symbol]")
	wantText(t, moduleOf(t, p, "xfs.ko").Notes[0].String(), "another boot")
}

func TestAModulesStubsAreNotItsExitFunction(t *testing.T) {
	list := fmt.Appendf(kallsyms(running, xfsBase), "%x t xfs_exit\t[xfs]\n%[1]x t cleanup_module\t[xfs]\n", xfsBase+0x300)
	for arch, want := range map[string]string{"aarch64": "[no-symbol] xfs_exit", "x86_64": "xfs_exit xfs_exit"} {
		f := kernelRecording("_text", "", xfsBase+0x800, xfsBase+0x310)
		f.SetText(perftest.Arch, arch)
		wantStacks(t, files{"perf.data": f.Bytes(), "kallsyms": list}.profile(t), want)
	}
}

func TestTheSameBootsListIsPreferred(t *testing.T) {
	recording := kernelRecording("_text", "", bpfBase+5).Bytes()
	wantStacks(t, files{"perf.data": recording, "a": kallsyms(linked, 0), "b": kallsyms(running, xfsBase)}.profile(t), "bpf_prog_listed")
}

func TestHiddenKallsymsIsExplained(t *testing.T) {
	var hidden []byte
	for _, s := range kernelSymbols {
		hidden = fmt.Appendf(hidden, "%016x T %s\n", 0, s.name)
	}
	f := kernelRecording("_text", idA, running+0x1210)
	f.SetText(perftest.Release, "6.1.0-50-cloud-amd64")
	s := files{"perf.data": f.Bytes(), "kallsyms": hidden}.session(t)
	p := profileOf(t, s, Choices{})
	wantStacks(t, p, "[no-file]")
	wantText(t, statusOf(t, s, "kallsyms").Note, "kptr_restrict")
	wantText(t, moduleOf(t, p, model.KernelPath).Next.String(), "linux-image-6.1.0-50-cloud-amd64-dbg", idA)
}

func TestAnotherKernelBuildIsRefused(t *testing.T) {
	f := kernelRecording("_text", idA, running+0x1210)
	f.SetText(perftest.Release, "6.1.0-2")
	longer := strings.Replace(string(kallsyms(linked, 0)), "81004000", "81004200", 1)
	for name, data := range map[string][]byte{"vmlinux": vmlinux(idB, 0), "kallsyms": []byte(longer), "System.map-6.1.0-1": kallsyms(linked, 0)} {
		wantStacks(t, files{"perf.data": f.Bytes(), name: data}.profile(t), "[build-id-mismatch]")
	}
	other := strings.Replace(string(kallsyms(linked, 0)), "81001200", "81001220", 1)
	wantStacks(t, files{"perf.data": f.Bytes(), "a": kallsyms(linked, 0), "b": []byte(other)}.profile(t), "[ambiguous]")
	wantStacks(t, files{"x/perf.data": f.Bytes(), "x/a": kallsyms(linked, 0), "y/b": []byte(other)}.profile(t), "vfs_read")
}

func TestAnInterruptedKernelAddressIsNotSteppedBack(t *testing.T) {
	recording := kernelRecording("_text", idA, running+0x1310, running+0x1200, running+0x1500).Bytes()
	wantStacks(t, files{"perf.data": recording, "kallsyms": kallsyms(running, 0)}.profile(t), "asm_sysvec_apic_timer_interrupt vfs_read schedule")
}

func TestRawAddressesNeedEvidenceOfTheSlide(t *testing.T) {
	trace := fmt.Appendf(nil, " %#x\n %#x\n %#x\n", running+0x1210, running+0x1110, xfsBase+0x110)
	s := files{"trace": trace, "vmlinux": vmlinux(idA, 0)}.session(t)
	wantStacks(t, profileOf(t, s, Choices{}), "[no-kernel-base] [no-kernel-base] [no-kernel-base]")
	wantStacks(t, profileOf(t, s, Choices{KernelSlide: new(slide)}), "vfs_read do_exit [no-symbol]")
	files{"kallsyms": kallsyms(running, xfsBase)}.addTo(t, s)
	wantStacks(t, profileOf(t, s, Choices{}), "vfs_read do_exit xfs_write")

	named := fmt.Appendf(nil, " %#x : vfs_read+0x10/0x100 [kernel]\n %#x\n", running+0x1210, running+0x1110)
	wantStacks(t, files{"trace": named, "vmlinux": vmlinux(idA, 0)}.profile(t), "vfs_read do_exit")
	wantStacks(t, files{"trace": trace, "kallsyms": kallsyms(linked+0x8000000, 0)}.profile(t), "[no-kernel-base] [no-kernel-base] [no-kernel-base]")
}

func TestBPFCodeInAnOopsDoesNotDiscreditTheVmlinux(t *testing.T) {
	oops := []byte("Call Trace:\n bpf_prog_0123456789abcdef_f+0x10/0x20\n bpf_trampoline_6442+0x8/0x1000\n vfs_read+0x20/0x100\n")
	p := files{"oops": oops, "vmlinux": vmlinux(idA, 0)}.profile(t)
	wantStacks(t, p, "bpf_prog_0123456789abcdef_f bpf_trampoline_6442 vfs_read")
	if m := moduleOf(t, p, model.KernelPath); len(m.Files) != 1 {
		t.Errorf("the right vmlinux was refused: %+v", m)
	}
}

func TestSizesInAnOopsExposeTheWrongVmlinux(t *testing.T) {
	oops := []byte("Call Trace:\n do_exit+0x10/0x100\n vfs_read+0x20/0x100\n")
	if m := moduleOf(t, files{"oops": oops, "vmlinux": vmlinux(idA, 0)}.profile(t), model.KernelPath); len(m.Files) != 1 {
		t.Errorf("the right vmlinux was refused: %+v", m)
	}
	p := files{"oops": oops, "vmlinux": vmlinux(idA, 0x40)}.profile(t)
	wantStacks(t, p, "do_exit vfs_read")
	wantText(t, p.Warnings.String(), "vmlinux is of another build", "do_exit")
	if m := moduleOf(t, p, model.KernelPath); len(m.Files) != 0 {
		t.Errorf("the wrong vmlinux is in use: %+v", m)
	}
}

// mergedProfile returns a pprof profile with a sample at one offset in each of the mappings.
func mergedProfile(t *testing.T, offset uint64, mappings ...*profile.Mapping) []byte {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}, Mapping: mappings}
	for i, m := range mappings {
		m.ID, m.Limit = uint64(i+1), m.Start+textSize
		p.Location = append(p.Location, &profile.Location{ID: m.ID, Mapping: m, Address: m.Start + offset})
		p.Sample = append(p.Sample, &profile.Sample{Location: p.Location[i : i+1], Value: []int64{1}})
	}
	var data bytes.Buffer
	if err := p.WriteUncompressed(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestEachKernelOfAMergedProfileHasItsOwnSlide(t *testing.T) {
	kernel := func(text uint64, buildID string) *profile.Mapping {
		return &profile.Mapping{Start: text, Offset: text, File: "[kernel.kallsyms]_text", BuildID: buildID}
	}
	merged := mergedProfile(t, 0x1210, kernel(running, idA), kernel(running-0x7000, idA), kernel(running, idB))
	for _, symbols := range [][]byte{vmlinux(idA, 0), kallsyms(running, 0)} {
		p := files{"merged.pb": merged, "symbols": symbols}.profile(t)
		wantStacks(t, p, "vfs_read", "vfs_read", "[no-mapping]")
		wantText(t, p.Warnings.String(), "several kernels")
	}
}

func TestAModuleThatWasLoadedTwiceHasTwoBases(t *testing.T) {
	merged := mergedProfile(t, 0x10, &profile.Mapping{Start: xfsBase, File: "xfs.ko"}, &profile.Mapping{Start: xfsBase + 0x1000, File: "xfs.ko"})
	list := fmt.Appendf(kallsyms(running, xfsBase), "%x t xfs_far\t[xfs]\n%x t xfs_end\t[xfs]\n", xfsBase+0x1000, xfsBase+0x1100)
	wantStacks(t, files{"merged.pb": merged, "kallsyms": list}.profile(t), "xfs_read", "xfs_read")
}

func TestRawCallersInFoldedStacksAreSteppedBack(t *testing.T) {
	folded := fmt.Appendf(nil, "app;%#x;%#[1]x 1\napp;%#[1]x;%#[1]x 2\n", running+0x1200)
	wantStacks(t, files{"folded": folded, "kallsyms": kallsyms(running, 0)}.profile(t), "vfs_read do_exit app", "vfs_read do_exit app")
}

func TestEveryKindOfInputKnowsTheSameInterruptEntries(t *testing.T) {
	for _, entry := range []string{"asm_sysvec_apic_timer_interrupt", "apic_timer_interrupt", "asm_spurious_interrupt", "el1h_64_error"} {
		list := bytes.Replace(kallsyms(running, 0), []byte("asm_sysvec_apic_timer_interrupt"), []byte(entry), 1)
		script := fmt.Appendf(nil, "app 7 1.0: cycles:\n\t%x %s ([kernel.kallsyms])\n\t%x [unknown] ([kernel.kallsyms])\n", running+0x1310, entry, running+0x1200)
		wantStacks(t, files{"script": script, "kallsyms": list}.profile(t), entry+" vfs_read")
		wantStacks(t, files{"perf.data": kernelRecording("_text", "", running+0x1310, running+0x1200).Bytes(), "kallsyms": list}.profile(t), entry+" vfs_read")
	}
}

// Without KASLR the kernel lies at the same address in every boot, but its modules and BPF programs do not.
func TestMovedModulesShowAnotherBoot(t *testing.T) {
	const xfsThen = xfsBase + 0x20000
	recording := kernelRecording("_text", "", running+0x1210, xfsThen+0x110, bpfBase+5).Bytes()
	wantStacks(t, files{"perf.data": recording, "kallsyms": kallsyms(running, xfsThen)}.profile(t), "vfs_read [no-symbol] [no-symbol]")
	both := files{"perf.data": recording, "a": kallsyms(running, xfsThen), "b": kallsyms(running, xfsBase)}
	wantStacks(t, both.profile(t), "vfs_read [no-symbol] bpf_prog_listed")
}

func TestManyModulesCannotMakeTheWorkQuadratic(t *testing.T) {
	const count = 40000
	f, list := kernelRecording("_text", "", running+0x1210), kallsyms(running, xfsBase)
	for i := range uint64(count) {
		start := bpfBase + (i+1)<<13
		list = fmt.Appendf(list, "%x t first\t[m%d]\n%x t second\t[m%[2]d]\n", start, i, start+0x100)
		f.Sample(0, 2, perftest.Kernel, start+1)
	}
	s := files{"perf.data": f.Bytes(), "kallsyms": list}.session(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	p, err := s.Profile(ctx, "", Choices{})
	if err != nil {
		t.Fatal(err)
	}
	if got := stacks(p)[count]; got != "first" {
		t.Errorf("got %s", got)
	}
}

// On s390 a module starts with its GOT and PLT, and perf records it from its .text, within a page.
func TestAModuleThatStartsWithinAPage(t *testing.T) {
	const text = xfsBase + 0x1d0
	f := perftest.New()
	f.MapKernel("_text", running, textSize, "")
	f.Map(perftest.Mapping{PID: -1, Start: text, Size: 0x1000, Path: "/lib/modules/xfs.ko"})
	f.Sample(0, 1, perftest.Kernel, text+0x1f0, text+0x10)
	for _, list := range [][]byte{kallsyms(running, text), kallsyms(linked, text+0x5000)} {
		wantStacks(t, files{"perf.data": f.Bytes(), "kallsyms": list}.profile(t), "xfs_write xfs_read")
	}
}
