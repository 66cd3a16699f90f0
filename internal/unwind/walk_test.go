package unwind

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const rbx = 3

// amd64Library has a function of each shape, 0x100 bytes apart.
func amd64Library() elftest.File {
	trampoline := at(0x16ff, []byte{0x0f, 3, 0x77, 8, 0x06}, []byte{0x10, rip, 2, 0x77, 0}) // its frame holds a pc and an sp
	trampoline.Signal = true
	file := unwindtest.Library(elf.EM_X86_64,
		at(0x1000, undefined(rip)),
		at(0x1100),
		at(0x1200, frame(24), saved(rbp, 2), saved(rbx, 3)),
		at(0x1300, frame(16), saved(rbp, 2), []byte{0x0d, rbp}),
		at(0x1400, frame(16), []byte{0x0d, rbx}),
		// What GNU ld writes for a PLT: rsp + 8 + ((rip & 15) >= 11) << 3.
		at(0x1500, []byte{0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22}),
		trampoline,
		at(0x1800, saved(rbp, 2)), // an epilogue that has popped rbp
		at(0x1900, []byte{0x0f, 3, 0x76, 0x78, 0x06}), // a realigned stack, whose CFA is kept at rbp-8
		at(0x1a00, []byte{0x3f}),
		at(0x1b00, frame(0)),
	)
	copy(file.Sections[0].Data[0xd00:], "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")
	return file
}

func TestWalkByTables(t *testing.T) {
	walks{
		"to the root": {thread{0x1100, nil, []uint64{0x1210, 0, 0, 0x1010}}, "1100 1210^ 1010^ root"},
		"a call is its function's last instruction": {thread{0x1100, nil, []uint64{0x1300, 0, 0, 0x1010}}, "1100 1300^ 1010^ root"},
		"a sampled address is not stepped back":     {thread{0x1200, nil, []uint64{0, 0, 0x1010}}, "1200 1010^ root"},
		"through a restored frame pointer":          {thread{0x1200, nil, []uint64{0, stackAt + 32, 0x1310, 9, 0, 0x1010}}, "1200 1310^ 1010^ root"},
		"through another restored register":         {thread{0x1200, nil, []uint64{stackAt + 32, 0, 0x1410, 9, 0, 0x1010}}, "1200 1410^ 1010^ root"},
		"a popped register":                         {thread{0x1800, map[uint8]uint64{rbp: stackAt + 16}, []uint64{0x1310, 9, 0, 0x1010}}, "1800 1310^ 1010^ root"},

		"a stub before its push": {thread{0x1516, nil, []uint64{0x1010}}, "1516 1010^ root"},
		"a stub after its push":  {thread{0x151b, nil, []uint64{3, 0x1010}}, "151b 1010^ root"},
		"a realigned stack":      {thread{0x1900, map[uint8]uint64{rbp: stackAt + 8}, []uint64{stackAt + 32, 9, 9, 0x1010}}, "1900 1010^ root"},

		"a signal frame": {thread{0x1100, nil, []uint64{0x1700, 0x1200, stackAt + 24, 0, 0, 0x1010}}, "1100 1700 1200 1010^ root"},
		"a signal frame without tables": {
			thread{0x1100, nil, slices.Concat([]uint64{0x1d00}, make([]uint64, 5+15), []uint64{stackAt + 23*8, 0x1200, 0, 0, 0x1010})},
			"1100 1d00 1200 1010^ root",
		},
		"a signal raised by a wild jump": {thread{0x1100, nil, []uint64{0x1700, 0, stackAt + 24, 0x1010}}, "1100 1700 0 ?1010^ root"},

		"the copy is too short":           {thread{0x1100, nil, []uint64{0x1210, 0, 0}}, "1100 1210^ stack-copy-ended"},
		"no copy at all":                  {thread{0x1100, nil, nil}, "1100 stack-copy-ended"},
		"the tables' end is not the root": {thread{0x1100, nil, []uint64{0x1e10, 0, 0}}, "1100 1e10^ no-tables"},
		"a zero is not the root":          {thread{0x1100, nil, []uint64{0}}, "1100 bad-tables"},
		"a missing file":                  {thread{0x1100, nil, []uint64{lostAt + 1, 0x1010}}, "1100 6001^ missing-file"},
		"damaged tables":                  {thread{0x1100, nil, []uint64{0x1a10, 0x1010}}, "1100 1a10^ bad-tables"},
		"a damaged stack":                 {thread{0x1100, nil, []uint64{0x41414141}}, "1100 bad-tables"},
		"tables that stand still":         {thread{0x1100, nil, []uint64{0x1b10}}, "1100 1b10^ bad-tables"},
	}.check(t, AMD64, running(t, amd64Library()))
}

func TestWalkByGuessing(t *testing.T) {
	fp := func(offset int64) map[uint8]uint64 { return map[uint8]uint64{rbp: uint64(stackAt + offset)} }
	walks{
		"callers of a guess are inexact":  {thread{jitAt, fp(8), []uint64{9, stackAt + 24, jitAt + 9, 0, 0x1110, 0x1010}}, "5000 ?5009^ ?1110^ ?1010^ root"},
		"past a missing file":             {thread{lostAt, fp(0), []uint64{0, 0x1010}}, "6000 ?1010^ root"},
		"a call through a null pointer":   {thread{0, nil, []uint64{0x1010}}, "0 ?1010^ root"},
		"the chain leaves the copy":       {thread{jitAt, fp(0), []uint64{stackAt + 64, jitAt + 9}}, "5000 ?5009^ stack-copy-ended"},
		"a guess leads the tables astray": {thread{jitAt, fp(0), []uint64{0, 0x1110, 7}}, "5000 ?1110^ no-tables"},

		"not aligned":        {thread{jitAt, fp(4), []uint64{0, 0x1010 << 32, 0}}, "5000 no-tables"},
		"not increasing":     {thread{jitAt, fp(16), []uint64{0, 0x1010, stackAt, jitAt + 9}}, "5000 ?5009^ no-tables"},
		"pointing at itself": {thread{jitAt, fp(0), []uint64{stackAt, jitAt + 9}}, "5000 no-tables"},
		"outside the stack":  {thread{jitAt, fp(1 << 30), []uint64{0, 0x1010}}, "5000 no-tables"},
		"not into code":      {thread{lostAt, fp(0), []uint64{0, 0x9000}}, "6000 missing-file"},
		"not after a call":   {thread{lostAt, fp(0), []uint64{0, 0x1120, 0x1010}}, "6000 missing-file"},
	}.check(t, AMD64, running(t, amd64Library()))
}

func TestShortFunctionWithoutTables(t *testing.T) {
	file := amd64Library()
	copy(file.Sections[0].Data[0xb:], "\xe8\xf0\x0b\x00\x00") // call 0x1c00
	walks{
		"just called":      {thread{0x1c19, nil, []uint64{0x1010}}, "1c19 ?1010^ root"},
		"another function": {thread{0x1e00, nil, []uint64{0x1010}}, "1e00 no-tables"},
	}.check(t, AMD64, running(t, file))
}

func TestEntryPointIsARoot(t *testing.T) {
	file := amd64Library()
	file.Entry = 0x1e00
	walks{
		"without tables": {thread{0x1100, nil, []uint64{0x1e10}}, "1100 1e10^ root"},
		"further on":     {thread{0x1100, nil, []uint64{0x1f10}}, "1100 1f10^ no-tables"},
	}.check(t, AMD64, running(t, file))

	file.Entry = 0x1100
	walks{
		"with tables that lead to argc": {thread{0x1110, nil, []uint64{2}}, "1110 root"},
		"a library's first function":    {thread{0x1110, nil, []uint64{0x1010}}, "1110 1010^ root"},
	}.check(t, AMD64, running(t, file))
}

func TestDebugFrame(t *testing.T) {
	file := unwindtest.Library(elf.EM_X86_64, at(0x1000, undefined(rip)))
	file.Sections = append(file.Sections, elftest.Section{Name: ".debug_frame", Data: unwindtest.Frames(elf.EM_X86_64, true, at(0x1100, frame(16)))})
	walks{"beside .eh_frame": {thread{0x1100, nil, []uint64{9, 0x1010}}, "1100 1010^ root"}}.check(t, AMD64, running(t, file))
}

func TestDebugFileAloneLacksTheTables(t *testing.T) {
	file := amd64Library()
	for i := range file.Sections {
		s := &file.Sections[i]
		s.Type, s.Size, s.Data = elf.SHT_NOBITS, 0x1000, nil
	}
	walks{"debug file": {thread{0x1100, nil, []uint64{0x1010}}, "1100 missing-file"}}.check(t, AMD64, running(t, file))
}

// withPLT turns the last 0x100 bytes of a library's code into a PLT.
func withPLT(file elftest.File, stubs string) elftest.File {
	plt := file.Sections[0]
	plt.Name, plt.Address, plt.Offset, plt.Data = ".plt", 0x1f00, 0x1f00, []byte(stubs)
	file.Sections[0].Data = file.Sections[0].Data[:0xf00]
	file.Sections = slices.Insert(file.Sections, 1, plt)
	return file
}

func TestStubsWithoutTables(t *testing.T) {
	const stubs = "\xff\x35...." + "\xff\x25...." + "\x0f\x1f\x40\x00" + "\xff\x25...." + "\x68...." + "\xe9...."
	walks{
		"the jump":              {thread{0x1f10, nil, []uint64{0x1010}}, "1f10 1010^ root"},
		"the push":              {thread{0x1f16, nil, []uint64{0x1010}}, "1f16 1010^ root"},
		"after the push":        {thread{0x1f1b, nil, []uint64{0, 0x1010}}, "1f1b 1010^ root"},
		"the first stub":        {thread{0x1f00, nil, []uint64{0, 0x1010}}, "1f00 1010^ root"},
		"the first stub's jump": {thread{0x1f06, nil, []uint64{0, 0, 0x1010}}, "1f06 1010^ root"},
	}.check(t, AMD64, running(t, withPLT(amd64Library(), stubs)))
}

func TestI386(t *testing.T) {
	const ebp, eip = 5, 8
	space := running(t, unwindtest.Library(elf.EM_386, at(0x1000, undefined(eip)), at(0x1100, frame(12))))
	walks{
		"by tables":         {thread{0x1100, nil, []uint64{9, 9, 0x1010}}, "1100 1010^ root"},
		"by frame pointers": {thread{jitAt, map[uint8]uint64{ebp: stackAt + 4}, []uint64{9, 0, 0x1010}}, "5000 ?1010^ root"},
	}.check(t, I386, space)
	walks{"another machine's file": {thread{0x1100, nil, []uint64{9, 0x1010}}, "1100 no-tables"}}.check(t, AMD64, space)
}

func TestLoopsEnd(t *testing.T) {
	space := running(t, amd64Library())
	var w Walker
	// Two signal frames, each of which claims to have interrupted the other.
	registers, stack := thread{0x1700, nil, []uint64{0x1700, stackAt + 16, 0x1700, stackAt}}.state(AMD64)
	if frames, end := w.Walk(nil, registers, stack, space); end != model.BadTables || len(frames) > 3*maxSwitches {
		t.Errorf("a loop gave %d frames and %v", len(frames), end)
	}
	registers, stack = thread{0x1100, nil, slices.Repeat([]uint64{0x1110}, 2*MaxFrames)}.state(AMD64)
	if frames, end := w.Walk(nil, registers, stack, space); end != model.TooDeep || len(frames) != MaxFrames {
		t.Errorf("endless recursion gave %d frames and %v", len(frames), end)
	}
}

func TestFromPerf(t *testing.T) {
	// perf asks for all of x86-64's registers but ds, es, fs and gs. Each is given its place in the sample as its value.
	var raw []byte
	for i := range uint64(20) {
		raw = append(raw, unwindtest.Words(1<<32|i)...)
	}
	r := AMD64.FromPerf(0xff0fff, raw)
	for register, place := range map[uint8]uint64{rbx: 1, rdx: 3, rbp: 6, rsp: 7, rip: 8, 8: 12, 15: 19} {
		if got := r.values[register]; got != 1<<32|place || !r.has(register) {
			t.Errorf("register %d is %#x, want the value at %d", register, got, place)
		}
	}
	if r := I386.FromPerf(0xff0fff, raw); r.PC() != 8 || r.SP() != 7 {
		t.Errorf("i386: pc %#x, sp %#x", r.PC(), r.SP())
	}
	r = ARM64.FromPerf(1<<30, raw[8:])
	if link, ok := r.LinkRegister(); link != 1<<32|1 || !ok {
		t.Errorf("arm64's link register is %#x, %v", link, ok)
	}
	if got := spell(new(Walker).Walk(nil, &r, &StackCopy{}, process{})); got != "recorder-gave-up" {
		t.Errorf("without a pc: %s", got)
	}
}

func TestEndsInCall(t *testing.T) {
	for code, want := range map[string]bool{
		"\xe8....":          true,  // call rel32
		"\xff\xd0":          true,  // call *%rax
		"\x41\xff\x54\x24.": true,  // call *8(%r12)
		"\xff\x15....":      true,  // call *x(%rip)
		"\xff\x14\xc5....":  true,  // call *x(,%rax,8)
		"\xff\xe0":          false, // jmp *%rax
		"\xff\xd0\x90":      false,
		"\xe9....":          false,
	} {
		if got := endsInCall(AMD64, []byte("\x90\x90\x90\x90\x90\x90\x90\x90"+code)); got != want {
			t.Errorf("%q: got %v", code, got)
		}
	}
}

// deepThread has 32 frames: plain ones, one found by an expression and one by a guess.
func deepThread() thread {
	return thread{0x1516, nil, slices.Concat(
		[]uint64{0x1210}, slices.Repeat([]uint64{0, 0, 0x1210}, 28), []uint64{0, stackAt + 88*8, jitAt + 1, 0, 0x1010},
	)}
}

func TestWalkingAgainAllocatesNothing(t *testing.T) {
	var space Space = running(t, amd64Library())
	var w Walker
	var frames []Frame
	registers, stack := deepThread().state(AMD64)
	allocations := testing.AllocsPerRun(10, func() { frames, _ = w.Walk(frames[:0], registers, stack, space) })
	if allocations != 0 || len(frames) != 32 {
		t.Errorf("%v allocations for %d frames", allocations, len(frames))
	}
}

func BenchmarkWalk(b *testing.B) {
	var space Space = running(b, amd64Library())
	var w Walker
	var frames []Frame
	registers, stack := deepThread().state(AMD64)
	for b.Loop() {
		frames, _ = w.Walk(frames[:0], registers, stack, space)
	}
}

func FuzzWalk(f *testing.F) {
	_, stack := deepThread().state(AMD64)
	f.Add(amd64Library().Sections[1].Data, stack.Data, uint16(0x1516), uint16(8), uint8(0))
	f.Add(arm64Library().Sections[1].Data, unwindtest.Words(stackAt+16, 0x1210, 0, 0x1010), uint16(0x1200), uint16(0), uint8(1))
	f.Fuzz(func(t *testing.T, tables, data []byte, pc, fp uint16, kind uint8) {
		machine := []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64, elf.EM_386}[kind%3]
		arch, file := ArchOf(machine), unwindtest.Library(machine)
		file.Sections[1].Data = tables
		registers, stack := thread{uint64(pc), map[uint8]uint64{arch.fp: stackAt + uint64(fp), linkRegister: 0x1110}, nil}.state(arch)
		stack.Data = data
		w := Walker{Kernel: kind >= 128 && arch != I386}
		frames, end := w.Walk(nil, registers, stack, running(t, file))
		if len(frames) == 0 || len(frames) > MaxFrames || end == model.AsRecorded {
			t.Fatalf("%d frames, %v", len(frames), end)
		}
		for i := 1; i < len(frames); i++ {
			if frames[i-1].Flags&^frames[i].Flags&model.Inexact != 0 {
				t.Fatalf("a guess has an exact caller: %s", spell(frames, end))
			}
		}
	})
}
