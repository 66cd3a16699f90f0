package perfdata

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

func TestChainsKeepZerosAndEndAtJunk(t *testing.T) {
	f := perftest.New()
	f.Sample(7, 1, perftest.Kernel, kernelText, 0, kernelText+8, perftest.User, 0x10, 0x20, 1<<64-77, 0x30)
	f.Sample(7, 2, 0x10, markFlagged, 0x20)
	f.SampleOf(0, 7, 3, 0x40, 0)
	wantStacks(t, readBytes(t, f.Bytes()), "0xffffffff9d400000 0x0^ 0xffffffff9d400008^ 0x10 0x20^", "0x10", "0x40")
}

func TestAChainAtTheKernelsLimitIsCut(t *testing.T) {
	f := perftest.New()
	f.Sample(7, 1, make([]uint64, defaultMaxStack-1)...)
	f.Sample(7, 2, make([]uint64, defaultMaxStack)...)
	r := readBytes(t, f.Bytes())
	if a, b := r.Stacks.End(r.Samples.At(0).Stack), r.Stacks.End(r.Samples.At(1).Stack); a != model.AsRecorded || b != model.RecorderCut {
		t.Errorf("got %v and %v", a, b)
	}
}

func ends(r *model.Recording) (list []model.End) {
	for i := range r.Samples.Len() {
		list = append(list, r.Stacks.End(r.Samples.At(i).Stack))
	}
	return list
}

func chainOf(depth int, root uint64) []uint64 {
	return append(slices.Repeat([]uint64{0x10}, depth-1), root)
}

func TestARaisedLimitIsToldFromTheChains(t *testing.T) {
	f := perftest.New()
	f.Sample(7, 1, chainOf(defaultMaxStack, 0x99)...)
	f.Sample(7, 2, chainOf(150, 0x99)...)
	f.Sample(7, 3, chainOf(256, 0x99)...)
	f.Sample(7, 4, chainOf(256, 0x10)...)
	if got := ends(readBytes(t, f.Bytes())); !slices.Equal(got, []model.End{3: model.RecorderCut}) {
		t.Errorf("got %v", got)
	}
}

func TestADeferredChainAtTheLimitIsCut(t *testing.T) {
	f := perftest.New()
	for _, depth := range []int{defaultMaxStack - 1, defaultMaxStack} {
		f.Sample(7, 1, perftest.Kernel, kernelText, kernelText, perftest.Deferred, uint64(depth))
		f.Stamped(recordCallchainDeferred, 0, 7, 2, depth, depth, chainOf(depth, 0x99))
	}
	if got := ends(readBytes(t, f.Bytes())); !slices.Equal(got, []model.End{1: model.RecorderCut}) {
		t.Errorf("got %v", got)
	}
}

func TestPowerPCsZerosAreNoFrames(t *testing.T) {
	f := perftest.New()
	f.SetText(perftest.Arch, "ppc64le")
	f.Sample(7, 1, 0x10, 0x20, 0, 0x30)
	f.Sample(7, 2, 0x10, 0, 0x30)
	wantStacks(t, readBytes(t, f.Bytes()), "0x10 0x20^ 0x30^", "0x10 0x30^")
}

func TestGuestAddressesAreNotTheHosts(t *testing.T) {
	f := perftest.New()
	f.MapKernel("_text", kernelText, 0x1000, "")
	f.Record(recordSample, modeGuestKernel, 1, uint64(kernelText), int32(7), int32(7), 1, 1, 0)
	r := readBytes(t, f.Bytes())
	if l := r.Locations[0]; l.Mapping != 0 || l.Flags != model.Foreign {
		t.Errorf("got %+v", l)
	}
}

func TestDeferredChains(t *testing.T) {
	f := perftest.New()
	f.Stamped(recordCallchainDeferred, 0, 8, 5, 0xc00c1e, 1, 0x99) // another thread's, with the same cookie
	f.Sample(7, 1, perftest.Kernel, kernelText, perftest.Deferred, 0xc00c1e)
	f.Stamped(recordCallchainDeferred, 0, 7, 3, 0xc00c1e, 2, 0x10, 0x20)
	f.Sample(7, 2, perftest.Kernel, kernelText+1, perftest.Deferred, 0xc00c1e)
	f.Sample(7, 4, perftest.Kernel, kernelText+2, perftest.Deferred, 0xbad)
	wantStacks(t, readBytes(t, f.Bytes()), "0xffffffff9d400000 0x10 0x20^", "0xffffffff9d400001 0x10 0x20^", "0xffffffff9d400002")
}

func TestLBRCallStacks(t *testing.T) {
	f := perftest.New()
	f.Events[0] = perftest.Event{Fields: perftest.Callchain | perftest.Branches, BranchFields: branchCallStack | branchIndex}
	calls := []uint64{0x200, 0x100, 0, 0x300, 0x1f0, 0}
	f.SampleOf(0, 7, 1, 0x110, 3, perftest.User, 0x110, 0xbad, 2, 0, calls)
	f.SampleOf(0, 7, 2, kernelText, 2, perftest.Kernel, uint64(kernelText), 2, 0, calls)
	wantStacks(t, readBytes(t, f.Bytes()), "0x110 0x200 0x300", "0xffffffff9d400000 0x100 0x200 0x300")
}

// stackCopies returns a recording of samples in code without tables, whose frame pointers lead to one caller.
// The record of that code's mapping comes after them all.
func stackCopies(samples int) *perftest.File {
	const stack = 0x7ffd00000000
	f := perftest.New()
	f.SetText(perftest.Arch, "x86_64")
	f.Events[0] = perftest.Event{Fields: perftest.Callchain | perftest.UserRegs | perftest.UserStack, UserRegs: 0b111 << 6, StackSize: 64}
	sample := func(pid int32) {
		f.SampleOf(0, pid, 10, base+0x10, 0, abi64, stack+16, stack, base+0x10, 64, [8]uint64{2: stack + 256, 3: base + 0x20}, 64)
	}
	f.Map(perftest.Mapping{PID: 8, Time: 1, Start: base, Size: 0x1000, Path: "//anon"})
	for range samples - 1 {
		sample(8)
	}
	sample(7)
	f.Map(perftest.Mapping{PID: 7, Time: 1, Start: base, Size: 0x1000, Path: "//anon"})
	return f
}

func TestALateMappingIsUnwoundAgain(t *testing.T) {
	for _, samples := range []int{2, 100} { // read again as a stream, and record by record
		r := readBytes(t, stackCopies(samples).Bytes())
		first, late := r.Samples.At(0).Stack, r.Samples.At(samples-1).Stack
		if len(r.Stacks.Locations(first)) != 2 || late != first || r.Facts.StackCopySize != 64 {
			t.Errorf("%d samples: got %v and %v", samples, r.Stacks.Locations(first), r.Stacks.Locations(late))
		}
	}
}

func TestUnknownRegisterLayoutIsNotUnwound(t *testing.T) {
	f := stackCopies(1)
	f.Records = nil
	f.SampleOf(0, 7, 10, 0x10, 0, abi64|4, [12]uint64{})
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "0x10 (no-tables)")
	wantWarning(t, r, "could not be unwound")
}

// A big-endian file never takes the short cut.
func TestPlainSamplesReadAsAnyOthers(t *testing.T) {
	const withCPU = 1 << 7
	words := []uint64{perftest.Kernel, perftest.User, perftest.User, perftest.Deferred, 1<<64 - 7, 0, base, base + 8, kernelText}
	rapid.Check(t, func(rt *rapid.T) {
		little, big := perftest.New(), perftest.New()
		big.BigEndian = true
		for _, f := range []*perftest.File{little, big} {
			f.Events = []perftest.Event{{Fields: perftest.Callchain | withCPU}, {Config: 2, Fields: perftest.Callchain | withCPU}}
			f.Library(7, 1, base, "/app", "")
		}
		for range rapid.IntRange(1, 30).Draw(rt, "samples") {
			number := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "number") }
			chain := append([]uint64{words[number(1)]}, rapid.SliceOfN(rapid.SampledFrom(words), 0, 3).Draw(rt, "chain")...)
			if number(20) == 0 {
				chain = append(chain, slices.Repeat([]uint64{base}, 124+number(4))...)
			}
			mode, id, pid, tid, time := uint16(number(3)), 1+number(9)/8, int32(7+number(1)), int32(7+number(1)), 2+number(9)
			cpu, period, count := uint32(number(3)), number(5), len(chain)+number(10)/10
			for _, f := range []*perftest.File{little, big} {
				f.Record(recordSample, mode, id, base, pid, tid, time, cpu, uint32(0), period, count, chain)
			}
		}
		got, want := readBytes(t, little.Bytes()), readBytes(t, big.Bytes())
		if !slices.Equal(modeltest.Stacks(got), modeltest.Stacks(want)) || !reflect.DeepEqual(got.Samples, want.Samples) ||
			!slices.Equal(got.Threads, want.Threads) || got.Warnings.String() != want.Warnings.String() {
			rt.Errorf("got %q, %+v\nwant %q, %+v", modeltest.Stacks(got), got.Samples, modeltest.Stacks(want), want.Samples)
		}
	})
}
