package session

import (
	"debug/elf"
	"testing"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func TestAJITDumpsUnwindRecordsAreFollowed(t *testing.T) {
	const inner, outer, stack, abi64 = base, base + 0x100, 0x7ffd00000000, 2
	f := perftest.New()
	f.SetText(perftest.Arch, "x86_64")
	f.Events[0] = perftest.Event{Fields: perftest.UserRegs | perftest.UserStack, UserRegs: 0b111 << 6, StackSize: 16, Monotonic: true}
	f.Map(perftest.Mapping{PID: 700, Start: base, Size: 0x1000, Path: "//anon"})
	f.Map(perftest.Mapping{PID: 700, Start: base + 0x1000, Size: 0x1000, Path: "/tmp/jit-1.dump"})
	f.SampleOf(0, 700, 10, inner+8, abi64, 0, stack, inner+8, 16, 0, outer+0x10, 16)

	dump := f.Encode([]uint32{0x4a695444, 1, 40, uint32(elf.EM_X86_64), 0, 1}, 0, 0)
	record := func(kind uint32, values ...any) {
		body := f.Encode(values...)
		dump = f.Encode(dump, kind, uint32(16+len(body)), 1, body)
	}
	for i, code := range []unwindtest.Function{unwindtest.At(inner, unwindtest.Frame(16)), unwindtest.At(outer, unwindtest.Undefined(16))} {
		frames := unwindtest.Frames(elf.EM_X86_64, false, code)
		record(4, len(frames)+20, 20, 0, frames, [20]byte{})
		record(0, 0, code.Start, code.Start, code.Size, i, []string{"inner", "outer"}[i])
	}

	s := files{"perf.data": f.Bytes()}.session(t)
	wantStacks(t, profileOf(t, s, Choices{}), "[no-file]")
	p := profileOf(t, files{"jit-1.dump": dump}.addTo(t, s), Choices{})
	wantStacks(t, p, "inner outer")
	if end := p.Stacks.End(p.Samples.At(0).Stack); end.Cut() {
		t.Errorf("the stack ends with %v", end)
	}
}
