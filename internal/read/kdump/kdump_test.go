package kdump_test

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/coredump"
	"github.com/symdrop/symdrop/internal/read/elfcore/elfcoretest"
	"github.com/symdrop/symdrop/internal/read/kdump"
	"github.com/symdrop/symdrop/internal/read/readtest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms/kallsymstest"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

var usual = build{machine: elf.EM_X86_64, version: 601, levels: 4}

// crashed returns a machine whose processor 3 panicked while processor 0 was in a module. Each stack has a stale return address.
func crashed(t testing.TB, b build) *machine {
	m := newMachine(t, b)
	m.loadModules()
	m.run(21, moduleText+0x204, text+0x1110, text+0x1210, 0, text+0x1010)
	m.run(32, text+0x1104, text+0x1210, text+0x1110, text+0x1010)
	m.schedule(3, 0, 3)
	m.log("Booting", "Kernel panic - not syncing: test")
	if b.version >= 600 {
		m.addKallsyms()
	}
	return m
}

// The stacks of crashed, with the kernel's addresses counted from _stext.
var (
	withVmlinux = []string{"k+0x104 k+0x210^ k+0x10^", "xfs_write+0x4 k+0x210^ k+0x10^"}
	dumpAlone   = []string{"panic+0x4 vfs_write+0x10^ entry+0x10^", "xfs_write+0x4 vfs_write+0x10^ entry+0x10^"}
)

func given(t testing.TB, files ...elftest.File) readtest.Files {
	names, objects := map[string]string{kernelID: model.KernelPath, moduleID: "[xfs]"}, map[string]*object.Object{}
	for _, file := range files {
		objects[names[file.BuildID]] = unwindtest.Object(t, file)
	}
	return readtest.Files{Objects: objects}
}

func mustRead(t *testing.T, src source.Source, files ...elftest.File) *model.Recording {
	t.Helper()
	return given(t, files...).ReadSource(t, readtest.Recording(kdump.Open), src)
}

func stacksOf(r *model.Recording) []string {
	stacks := modeltest.Stacks(r)
	for i := range stacks {
		stacks[i] = strings.ReplaceAll(stacks[i], model.KernelPath, "k")
	}
	return stacks
}

func checkStacks(t *testing.T, r *model.Recording, want ...string) {
	t.Helper()
	if got := stacksOf(r); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func checkWarnings(t *testing.T, r *model.Recording, want ...string) {
	t.Helper()
	// Most of the test machines have no list of tasks.
	got := slices.DeleteFunc(slices.Clone(r.Warnings), func(f finding.Finding) bool { return f.Kind == finding.NoTaskList })
	if !slices.EqualFunc(got.Strings(), want, strings.Contains) {
		t.Errorf("got warnings %q, want %q", r.Warnings, want)
	}
}

func TestEveryFormat(t *testing.T) {
	m := crashed(t, usual)
	for name, file := range map[string][]byte{
		"ELF": m.elf(), "flattened ELF": flatten(m.elf()), "plain": m.compressed(0), "flattened": flatten(m.compressed(withZlib)),
		"zlib": m.compressed(withZlib), "LZO": m.compressed(withLZO), "snappy": m.compressed(withSnappy), "zstd": m.compressed(withZstd),
	} {
		t.Run(name, func(t *testing.T) {
			if !kdump.Is(file) || coredump.Is(file) {
				t.Error("it is not taken for a kernel dump")
			}
			r := mustRead(t, bytes.NewReader(file), m.vmlinux())
			checkStacks(t, r, withVmlinux...)
			checkWarnings(t, r)
			facts := model.Facts{Host: "db-1", Arch: "x86_64", KernelRelease: "6.1.0-test", StartTime: 1700000000e9, Crash: "Kernel panic - not syncing: test"}
			base := model.KernelBase{Anchor: "_stext", AnchorAddress: text + 0x1000, Slide: slide, SlideFrom: finding.SlideFromDump}
			if r.Facts != facts || r.Kernel != base {
				t.Errorf("got %+v, %+v", r.Facts, r.Kernel)
			}
		})
	}
}

func TestEveryKernel(t *testing.T) {
	modules := []model.Module{
		{}, {Path: model.KernelPath, Kind: model.Kernel, BuildID: kernelID},
		{Path: "[brd]", Kind: model.KernelModule}, {Path: "[xfs]", Kind: model.KernelModule, BuildID: moduleID},
	}
	for name, b := range map[string]build{
		"old": {machine: elf.EM_X86_64, version: 509, levels: 4}, "usual": usual, "new, with 5 levels": {machine: elf.EM_X86_64, version: 604, levels: 5},
		"with a group of notes": {machine: elf.EM_X86_64, version: 614, levels: 4}, "with ORC renumbered": {machine: elf.EM_X86_64, version: 701, levels: 4},
	} {
		t.Run(name, func(t *testing.T) {
			m := crashed(t, b)
			for _, file := range [][]byte{m.elf(), m.compressed(withLZO)} {
				r := mustRead(t, bytes.NewReader(file), m.vmlinux())
				checkStacks(t, r, withVmlinux...)
				if !slices.Equal(r.Modules, modules) {
					t.Errorf("got %+v", r.Modules)
				}
			}
			if b.version >= 600 {
				checkStacks(t, mustRead(t, bytes.NewReader(m.elf())), dumpAlone...)
			}
		})
	}
}

func TestProcessors(t *testing.T) {
	r := mustRead(t, bytes.NewReader(crashed(t, usual).elf()))
	running, cause := model.Task{State: "R"}, model.Cause{Summary: "Kernel panic - not syncing: test"}
	want := []model.Thread{
		{PID: 30, TID: 32, Comm: "task-32", Title: "CPU 3 (crashed)", Task: running, Cause: cause},
		{PID: 20, TID: 21, Comm: "task-21", Title: "CPU 0", Task: running},
	}
	if !slices.Equal(r.Threads, want) || r.Samples.At(0).CPU != 3 || r.Samples.At(1).CPU != 0 {
		t.Errorf("got %+v", r.Threads)
	}

	m := newMachine(t, usual)
	m.run(0, text+0x1100, text+0x1010)
	m.run(9, 0x401000).SP = 0x7ffc0000
	r = mustRead(t, bytes.NewReader(m.elf()), m.vmlinux())
	checkStacks(t, r, "k+0x100 k+0x10^", "0x401000")
	want = []model.Thread{{PID: model.Unknown, Idle: true, Title: "CPU 0"}, {PID: model.Unknown, TID: 9, Title: "CPU 1 (in user space)"}}
	if !slices.Equal(r.Threads, want) {
		t.Errorf("got %+v", r.Threads)
	}
}

func TestGivenModuleIsLeftToBeNamed(t *testing.T) {
	m := crashed(t, usual)
	module := elftest.File{Type: elf.ET_REL, BuildID: moduleID, Sections: []elftest.Section{elftest.Text(0, page)}}
	checkStacks(t, mustRead(t, bytes.NewReader(m.elf()), m.vmlinux(), module), withVmlinux[0], "[xfs]+0x204 k+0x210^ k+0x10^")
}

func TestFallbacks(t *testing.T) {
	b := usual
	b.noORC = true
	m := newMachine(t, b)
	m.run(7, text+0x1204, text+0x1110, text+0x1010)
	pointers := m.run(8, text+0x1304, text+0x1110, 0, text+0x1210, 0, text+0x1010)
	pointers.FP = pointers.SP + 8
	m.run(9, text+0x1304, 5, text+0x1100, text+0x1310, text+0x3010, text+0x1010)

	vmlinux := m.vmlinux()
	vmlinux.Sections = append(vmlinux.Sections, elftest.Section{Name: ".debug_frame", Data: unwindtest.Frames(elf.EM_X86_64, true,
		unwindtest.At(linked+0x1000, unwindtest.Undefined(16)), unwindtest.At(linked+0x1200, unwindtest.Frame(16)))})
	checkStacks(t, mustRead(t, bytes.NewReader(m.elf()), vmlinux),
		"k+0x204 k+0x10^",            // by .debug_frame
		"k+0x304 ?k+0x210^ ?k+0x10^", // by a frame pointer
		"k+0x304 ?k+0x310^ ?k+0x10^", // by scanning
	)
}

func TestOldKernelWithoutVmlinux(t *testing.T) {
	r := mustRead(t, bytes.NewReader(crashed(t, build{machine: elf.EM_X86_64, version: 509, levels: 4}).elf()))
	checkStacks(t, r, "0xffffffffc0100204 ?k+0x110^ ?k+0x210^ ?k+0x10^", "k+0x104 ?k+0x210^ ?k+0x110^ ?k+0x10^")
	if len(r.Text) != 2 {
		t.Errorf("got the log %q", r.Text)
	}
	if got := r.Warnings.Strings(); len(got) != 1 || !strings.Contains(got[0], "Drop the vmlinux of 6.1.0-test to see them all") {
		t.Errorf("got the warnings %q", got)
	}
}

func TestOldKernelIsSearchedForItsKallsyms(t *testing.T) {
	m := newMachine(t, build{machine: elf.EM_X86_64, version: 509, levels: 4})
	m.run(7, text+0x1104)
	const table = text + imageSize
	data, _ := kallsymstest.Layouts["5.10"].Encode(kallsymstest.Symbols(text+0x1000), table)
	for at := uint64(table); at < table+uint64(len(data)); at += page {
		m.mapPage(at, m.newPage(), false)
	}
	m.write(table, data)
	m.note("SYMBOL(init_uts_ns)=%x", table+uint64(len(data))+page)
	if got := stacksOf(mustRead(t, bytes.NewReader(m.elf())))[0]; !strings.HasPrefix(got, "fn_16+0x4") {
		t.Errorf("got %q", got)
	}
}

func TestARM64FromQEMU(t *testing.T) {
	m := newMachine(t, build{machine: elf.EM_AARCH64, version: 601, levels: 4, noORC: true, fromQEMU: true})
	m.loadModules()
	cpu := m.run(21, moduleText+0x204, 0, 0, 0, 0, 0, 0)
	cpu.FP, cpu.Link = cpu.SP, text+0x1210
	m.write(cpu.SP, unwindtest.Words(cpu.SP+16, (text+0x1210)&^(0x15<<48), cpu.SP+32, text+0x1010))
	m.schedule(0, 0)
	m.addKallsyms()
	checkStacks(t, mustRead(t, bytes.NewReader(m.compressed(withZlib))), "xfs_write+0x4 vfs_write+0x10^ entry+0x10^")
	if r := mustRead(t, bytes.NewReader(m.elf()), m.vmlinux()); r.Threads[0].TID != 21 || r.Facts.Arch != "aarch64" {
		t.Errorf("got %+v, %+v", r.Threads, r.Facts)
	}
}

func TestLargePages(t *testing.T) {
	for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		m := newMachine(t, build{machine: machine, version: 601, levels: 4, noORC: true})
		m.run(7, text+0x1100)
		m.log("Booting", "Running")
		// The third table that mapping the image made is its lowest. One block takes its place in the second.
		block := map[elf.Machine]uint64{elf.EM_X86_64: 0x81, elf.EM_AARCH64: 1}[machine]
		const firstTable = physicalImage + 1<<21 + page
		copy(m.pages[firstTable+page][8*(text>>21&511):], unwindtest.Words(physicalImage|block))
		clear(m.pages[firstTable+2*page])
		if r := mustRead(t, bytes.NewReader(m.elf())); len(r.Text) != 2 {
			t.Errorf("%v: got the log %q", machine, r.Text)
		}
	}
}

func TestCutDumpKeepsWhatItHolds(t *testing.T) {
	m := crashed(t, usual)
	for _, file := range [][]byte{m.elf(), m.compressed(0)} {
		// The last page is the stack of the processor that panicked.
		r := mustRead(t, bytes.NewReader(file[:len(file)-page]))
		checkStacks(t, r, "panic+0x4 (stack-copy-ended)", dumpAlone[1])
		checkWarnings(t, r, "cut short")

		// All that is left is the kernel's image, without most of the page tables.
		r = mustRead(t, bytes.NewReader(file[:len(file)-page*(len(m.pages)-imageSize/page)]))
		checkStacks(t, r, "panic+0x4 (stack-copy-ended)", "xfs_write+0x4 (stack-copy-ended)")
		if len(r.Text) != 2 {
			t.Errorf("got the log %q", r.Text)
		}
	}

	// Nothing that is needed is lost.
	m.pages[m.newPage()][0] = 1
	file, flat := m.compressed(0), flatten(m.compressed(0))
	for _, cut := range [][]byte{file[:len(file)-1], flat[:len(flat)-16]} {
		r := mustRead(t, bytes.NewReader(cut))
		checkStacks(t, r, dumpAlone...)
		checkWarnings(t, r, "cut short")
	}
}

func TestDamage(t *testing.T) {
	m := crashed(t, usual)
	file := m.compressed(withSnappy)
	last := m.pack(withSnappy, m.pages[m.free])
	file[len(file)-len(last)] ^= 1
	r := mustRead(t, bytes.NewReader(file))
	checkStacks(t, r, "panic+0x4 (stack-copy-ended)", dumpAlone[1])
	checkWarnings(t, r, "pages are damaged")

	m.info = ""
	r = mustRead(t, bytes.NewReader(m.elf()))
	checkStacks(t, r, "0xffffffffc0100204 (stack-copy-ended)", "0xffffffff8c601104 (stack-copy-ended)")
	checkWarnings(t, r, "VMCOREINFO is missing")

	m = newMachine(t, usual)
	link := m.loadModules()
	m.write(link, unwindtest.Words(link))
	m.run(7, moduleText+0x204, 0, text+0x1010)
	r = mustRead(t, bytes.NewReader(m.elf()), m.vmlinux())
	checkStacks(t, r, "xfs_write+0x4 k+0x10^")
	checkWarnings(t, r, "list of modules is damaged", "log could not be read")
}

func TestLargeDumpIsReadInPlace(t *testing.T) {
	disk := &elfcoretest.Disk{Data: crashed(t, usual).compressed(withLZO), Length: 20 << 30}
	checkStacks(t, mustRead(t, disk), dumpAlone...)
	if disk.Read > 1<<20 {
		t.Errorf("%d bytes were read", disk.Read)
	}
}

func TestErrors(t *testing.T) {
	file := crashed(t, usual).compressed(0)
	changed := func(offset int, value byte) source.Source {
		damaged := bytes.Clone(file)
		damaged[offset] = value
		return bytes.NewReader(damaged)
	}
	for want, src := range map[string]source.Source{
		`"s390x"`:                    bytes.NewReader(newMachine(t, build{machine: elf.EM_S390, version: 601, levels: 4}).compressed(0)),
		"version 3":                  changed(8, 3),
		"pages cannot have 4097":     changed(428, 1),
		"cut short":                  bytes.NewReader(file[:100]),
		"before any saved registers": bytes.NewReader(file[:page+200]),
		"no saved registers":         bytes.NewReader(newMachine(t, usual).elf()),
		"neither an ELF dump":        bytes.NewReader(flatten(make([]byte, 200))),
		"the disk failed":            &elfcoretest.Disk{Data: file, Good: int64(len(file) - 1)},
	} {
		if _, err := readtest.Recording(kdump.Open)(t.Context(), read.Input{Data: src, Files: given(t)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := readtest.Recording(kdump.Open)(ctx, read.Input{Data: bytes.NewReader(file), Files: given(t)}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	m := crashed(f, usual)
	for _, seed := range [][]byte{
		busy(f, usual).finish().elf(), busy(f, arm64).finish().elf(),
		m.elf(), m.compressed(withLZO), m.compressed(withZstd), flatten(m.compressed(withZlib)),
		crashed(f, build{machine: elf.EM_X86_64, version: 509, levels: 4}).elf(), crashed(f, build{machine: elf.EM_AARCH64, version: 604, levels: 4}).elf(),
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	files := map[bool]read.Files{false: given(f), true: given(f, m.vmlinux())}
	f.Fuzz(func(t *testing.T, data []byte, withVmlinux bool) {
		kdump.Is(data)
		if r, err := readtest.Recording(kdump.Open)(t.Context(), read.Input{Data: bytes.NewReader(data), Files: files[withVmlinux]}); err == nil {
			if err := r.Validate(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
