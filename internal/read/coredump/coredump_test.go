package coredump_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/coredump"
	"github.com/symdrop/symdrop/internal/read/elfcore/elfcoretest"
	"github.com/symdrop/symdrop/internal/read/readtest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const (
	appAt, vdsoAt, jitAt = 0x5500_0000, 0x7f00_0000, 0x6000_0000
	mainStack, poolStack = 0x7ffc_0000, 0x7e00_0000
	code                 = elf.PF_R | elf.PF_X
)

// library has a root at 0x1000, a leaf at 0x1100, and at 0x1200 a function whose frame is a word and a return address.
func library(machine elf.Machine, buildID string) elftest.File {
	returnColumn := map[elf.Machine]byte{elf.EM_X86_64: 16, elf.EM_AARCH64: 30}[machine]
	file := unwindtest.Library(machine,
		unwindtest.At(0x1000, unwindtest.Undefined(returnColumn)),
		unwindtest.At(0x1100),
		unwindtest.At(0x1200, unwindtest.Frame(16), unwindtest.Saved(returnColumn, 1)),
	)
	// As linkers do, it has its build-id in its first page.
	id, _ := hex.DecodeString(buildID)
	note := elftest.Note(cursor.Little, "GNU", 3, id)
	file.Sections = slices.Insert(file.Sections, 0, elftest.Section{Name: ".note", Type: elf.SHT_NOTE, Offset: 0xf00, Data: note})
	file.Segments = []elftest.Segment{
		{Type: elf.PT_NOTE, Offset: 0xf00, FileSize: uint64(len(note))},
		{Flags: code, Offset: 0x1000, Address: 0x1000, FileSize: 0x1000},
		{Flags: elf.PF_R, Offset: 0xf000, Address: 0x2000, FileSize: uint64(len(file.Sections[2].Data))},
	}
	file.BuildID, file.DynamicSymbols = buildID, []elftest.Symbol{elftest.Func("clock_gettime", 0x1200, 0x100)}
	return file
}

// A process is what goes into a core dump.
type process struct {
	machine  elf.Machine
	threads  []elfcoretest.Status
	siginfo  []uint64
	segments []elftest.Segment
	bySize   bool // NT_FILE has the program's first page last
}

// crashed returns a process whose second thread took a signal while its first was in the vDSO.
func crashed(machine elf.Machine) process {
	return process{
		machine: machine,
		threads: []elfcoretest.Status{
			{TID: 41, Signal: 11, PC: appAt + 0x1200, SP: poolStack},
			{TID: 40, Signal: 11, PC: vdsoAt + 0x1204, SP: mainStack},
		},
		siginfo: []uint64{11, 1, 0x18},
		segments: []elftest.Segment{
			{Address: appAt, Flags: elf.PF_R, Data: library(machine, "a1a1a1a1").Bytes()[:0x1000]},
			{Address: appAt + 0x1000, Flags: code, MemorySize: 0x1000},
			{Address: appAt + 0x2000, Flags: elf.PF_R, MemorySize: 0x1000},
			{Address: jitAt, Flags: code, MemorySize: 0x1000},
			{Address: poolStack, Flags: elf.PF_R, Data: unwindtest.Words(0, appAt+0x1210, 0, appAt+0x1010)},
			{Address: vdsoAt, Flags: code, Data: library(machine, "d5d5d5d5").Bytes()},
			{Address: mainStack, Flags: elf.PF_R, Data: unwindtest.Words(0, appAt+0x1010)},
		},
	}
}

func (p process) dump() []byte {
	var notes []byte
	for _, thread := range p.threads {
		notes = append(notes, thread.Note(p.machine)...)
	}
	about := make([]byte, 136)
	about[24] = 40
	copy(about[40:], "app")
	copy(about[56:], "app --serve ")
	files := unwindtest.Words(4, 0x1000, appAt, appAt+0x1000, 0, appAt+0x1000, appAt+0x2000, 1, appAt+0x2000, appAt+0x3000, 2, 0x9000, 0xa000, 0)
	if p.bySize {
		copy(files[16:], slices.Concat(files[40:88], files[16:40]))
	}
	notes = slices.Concat(notes,
		elfcoretest.Note(uint32(elf.NT_PRPSINFO), about),
		elfcoretest.Note(0x53494749, unwindtest.Words(p.siginfo...)),
		elfcoretest.Note(6, unwindtest.Words(6, 4096, 33, vdsoAt, 0, 0)),
		elfcoretest.Note(0x46494c45, append(files, strings.Repeat("/opt/app\x00", 3)+"/var/table.dat\x00"...)),
	)
	data := elftest.Segment{Address: 0x9000, Flags: elf.PF_R, MemorySize: 0x1000}
	segments := append([]elftest.Segment{{Type: elf.PT_NOTE, Data: notes}, data}, p.segments...)
	dump := elftest.File{Type: elf.ET_CORE, Machine: p.machine, Segments: segments}.Bytes()
	for i := range segments {
		clear(dump[64+56*i+24:][:8]) // a process has no physical addresses
	}
	return dump
}

func given(t testing.TB, files ...elftest.File) readtest.Files {
	names, objects := map[string]string{"a1a1a1a1": "app", "d5d5d5d5": "[vdso]"}, map[string]*object.Object{}
	for _, file := range files {
		objects[names[file.BuildID]] = unwindtest.Object(t, file)
	}
	return readtest.Files{Objects: objects}
}

func mustRead(t *testing.T, src source.Source, files ...elftest.File) *model.Recording {
	t.Helper()
	return given(t, files...).ReadSource(t, readtest.Recording(coredump.Open), src)
}

func checkStacks(t *testing.T, r *model.Recording, want ...string) {
	t.Helper()
	if got := modeltest.Stacks(r); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

const crashingStack, vdsoStack = "app+0x1200 app+0x1210^ app+0x1010^", "clock_gettime app+0x1010^"

func TestDumpStaysOpen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dump, err := coredump.Open(ctx, read.Input{Data: bytes.NewReader(crashed(elf.EM_X86_64).dump()), Files: given(t, library(elf.EM_X86_64, "a1a1a1a1"))})
	if cancel(); err != nil {
		t.Fatal(err)
	}
	if word, _ := dump.Memory.Load(poolStack+8, 8); word != appAt+0x1210 || len(dump.Threads[0].Notes) != 1 || len(dump.Threads[1].Notes) != 5 {
		t.Errorf("got the word %#x and the threads %+v", word, dump.Threads)
	}
	frames := dump.Frames(0, 0, 9)
	if len(frames) != 3 {
		t.Fatalf("got %+v", frames)
	}
	if f := frames[1]; dump.Recording.Locations[f.Location].Address != appAt+0x1210 || f.Registers.SP() != poolStack+16 || f.CFA != poolStack+32 {
		t.Errorf("got %+v", f)
	}
}

func TestEveryThread(t *testing.T) {
	for machine, arch := range map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"} {
		dump := crashed(machine).dump()
		if !coredump.Is(dump) || coredump.Is(library(machine, "").Bytes()) {
			t.Error("a core dump is not told from a library")
		}
		r := mustRead(t, bytes.NewReader(dump), library(machine, "a1a1a1a1"))
		checkStacks(t, r, crashingStack, vdsoStack)
		facts := model.Facts{Arch: arch, CommandLine: "app --serve", Crash: "SIGSEGV at 0x18 (address not mapped)"}
		threads := []model.Thread{
			{PID: 40, TID: 41, Comm: "app", Process: "app", Title: "Thread 41 (SIGSEGV)"},
			{PID: 40, TID: 40, Comm: "app", Process: "app", Title: "Thread 40"},
		}
		if r.Facts != facts || !slices.Equal(r.Threads, threads) || r.Warnings != nil {
			t.Errorf("got %+v, %+v, %q", r.Facts, r.Threads, r.Warnings)
		}
	}
}

func TestWithoutFilesItSaysWhichToFetch(t *testing.T) {
	r := mustRead(t, bytes.NewReader(crashed(elf.EM_X86_64).dump()))
	checkStacks(t, r, "app+0x1200 (missing-file)", vdsoStack+" (missing-file)")
	want := []model.Module{
		{}, {Path: "/opt/app", BuildID: "a1a1a1a1"}, {Path: "[vdso]", Kind: model.VDSO, BuildID: "d5d5d5d5"}, {Path: "//anon", Kind: model.Anonymous},
	}
	if !slices.Equal(r.Modules, want) {
		t.Errorf("got %+v", r.Modules)
	}
}

func TestMappingsInAnyOrder(t *testing.T) {
	p := crashed(elf.EM_X86_64)
	want := mustRead(t, bytes.NewReader(p.dump())).Modules
	p.bySize = true
	if got := mustRead(t, bytes.NewReader(p.dump())).Modules; !slices.Equal(got, want) || !slices.ContainsFunc(got, func(m model.Module) bool { return m.BuildID == "a1a1a1a1" }) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGivenVDSOIsLeftToBeNamed(t *testing.T) {
	r := mustRead(t, bytes.NewReader(crashed(elf.EM_X86_64).dump()), library(elf.EM_X86_64, "a1a1a1a1"), library(elf.EM_X86_64, "d5d5d5d5"))
	checkStacks(t, r, crashingStack, "[vdso]+0x1204 app+0x1010^")
}

func TestGDBLeavesOutSegments(t *testing.T) {
	p := crashed(elf.EM_X86_64)
	p.segments = slices.Delete(p.segments, 1, 3)
	r := mustRead(t, bytes.NewReader(p.dump()), library(elf.EM_X86_64, "a1a1a1a1"))
	checkStacks(t, r, crashingStack, vdsoStack)
	if slices.ContainsFunc(r.Mappings, func(m model.Mapping) bool { return m.Start == appAt+0x2000 }) {
		t.Error("data was taken for code")
	}
}

func TestJITCodeIsLeftByItsFramePointer(t *testing.T) {
	p := crashed(elf.EM_X86_64)
	p.threads = []elfcoretest.Status{{TID: 40, PC: jitAt + 5, SP: poolStack, FP: poolStack}}
	r := mustRead(t, bytes.NewReader(p.dump()), library(elf.EM_X86_64, "a1a1a1a1"))
	checkStacks(t, r, "//anon+0x5 ?app+0x1210^ ?app+0x1010^")
	if r.Facts.Crash != "" || r.Threads[0].Title != "Thread 40" {
		t.Errorf("a process that took no signal has %q and %q", r.Facts.Crash, r.Threads[0].Title)
	}
}

func TestSignals(t *testing.T) {
	for want, siginfo := range map[string][]uint64{
		"SIGABRT, sent by process 40":                 {6, 0xfffffffa, 1000<<32 | 40},
		"SIGFPE at 0x1234 (integer division by zero)": {8, 1, 0x1234},
		"SIGFPE at 0x1234 (code 9)":                   {8, 9, 0x1234},
		"SIGSEGV without an address (from the kernel, as for a pointer outside the address space)": {11, 0x80, 0},
		"SIGSYS":    {31, 1, 0x1234},
		"signal 40": {40},
	} {
		p := crashed(elf.EM_X86_64)
		p.threads[0].Signal, p.siginfo = siginfo[0], siginfo
		if got := mustRead(t, bytes.NewReader(p.dump())).Facts.Crash; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCutDumpKeepsWhatItHolds(t *testing.T) {
	dump := crashed(elf.EM_X86_64).dump()
	cut := bytes.LastIndex(dump, unwindtest.Words(0, appAt+0x1010))
	r := mustRead(t, bytes.NewReader(dump[:cut]), library(elf.EM_X86_64, "a1a1a1a1"))
	checkStacks(t, r, crashingStack, "clock_gettime (stack-copy-ended)")
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0].String(), "cut short") {
		t.Errorf("got %q", r.Warnings)
	}
}

func TestLargeDumpIsReadInPlace(t *testing.T) {
	p := crashed(elf.EM_X86_64)
	p.segments = append(p.segments, elftest.Segment{Address: 1 << 40, Offset: 1 << 20, FileSize: 20 << 30})
	disk := &elfcoretest.Disk{Data: p.dump(), Length: 21 << 30}
	checkStacks(t, mustRead(t, disk, library(elf.EM_X86_64, "a1a1a1a1")), crashingStack, vdsoStack)
	if disk.Read > 1<<20 {
		t.Errorf("%d bytes were read", disk.Read)
	}
}

func TestThreadsThatShareAStackAreBounded(t *testing.T) {
	p := crashed(elf.EM_X86_64)
	p.threads = slices.Repeat(p.threads[:1], 200)
	p.segments[4].Data = bytes.Repeat(unwindtest.Words(0, appAt+0x1210), 5000)
	r := mustRead(t, bytes.NewReader(p.dump()), library(elf.EM_X86_64, "a1a1a1a1"))
	if r.Samples.Len() > 50 || len(r.Warnings) != 1 {
		t.Errorf("got %d stacks and %q", r.Samples.Len(), r.Warnings)
	}
}

func TestErrors(t *testing.T) {
	dump := crashed(elf.EM_X86_64).dump()
	for want, src := range map[string]source.Source{
		"EM_RISCV":                   bytes.NewReader(process{machine: elf.EM_RISCV}.dump()),
		"no saved registers":         bytes.NewReader(process{machine: elf.EM_X86_64}.dump()),
		"before any saved registers": bytes.NewReader(dump[:700]),
		"the disk failed":            &elfcoretest.Disk{Data: dump, Length: 1 << 20, Good: 32 << 10},
	} {
		if _, err := readtest.Recording(coredump.Open)(t.Context(), read.Input{Data: src, Files: given(t)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := readtest.Recording(coredump.Open)(ctx, read.Input{Data: bytes.NewReader(dump), Files: given(t)}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(crashed(elf.EM_X86_64).dump())
	f.Add(crashed(elf.EM_AARCH64).dump())
	files := given(f, library(elf.EM_X86_64, "a1a1a1a1"))
	f.Fuzz(func(t *testing.T, data []byte) {
		coredump.Is(data)
		if r, err := readtest.Recording(coredump.Open)(t.Context(), read.Input{Data: bytes.NewReader(data), Files: files}); err == nil {
			if err := r.Validate(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
