package export

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
)

// synthetic makes a profile in which each place has one inlined call, and a few stacks are much hotter than the rest.
func synthetic(samples, stacks, depth, places int) *model.Profile {
	random := rand.New(rand.NewPCG(1, 2))
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cpu-clock", Unit: "nanoseconds"})
	b.Timed, b.Threads = true, []model.Thread{{PID: 1, TID: 1, Comm: "one"}, {PID: 1, TID: 2, Comm: "two"}}
	module := b.Module(0x550000000000, model.ModuleStatus{Module: model.Module{Path: "/usr/bin/server"}})
	call := func(n int) exporttest.Call {
		return exporttest.Call{Name: fmt.Sprintf("some_function_%d", n), File: fmt.Sprintf("/build/server/src/file_%d.c", n/20), Line: int32(n)}
	}
	for i := range places {
		b.Place(module, uint64(16*i), 0, call(random.IntN(places/10)), call(i/4))
	}
	stack := make([]model.LocationID, depth)
	for i := range stacks {
		for j := range 1 + random.IntN(depth) {
			stack[j] = model.LocationID(random.IntN(places))
		}
		stack[0] = model.LocationID(i % places)
		b.Stacks.Intern(stack, model.AsRecorded)
	}
	for i := range samples {
		id := i
		if i >= stacks {
			id = random.IntN(1 + random.IntN(stacks))
		}
		b.Samples.Append(model.Sample{Time: uint64(1e12 + i*250_000 + random.IntN(999)), Weight: 250_000, Stack: model.StackID(id), Thread: uint32(id % 2)})
	}
	return b.Profile
}

func benchmark(b *testing.B, format string, p *model.Profile) {
	for b.Loop() {
		if err := Write(b.Context(), io.Discard, format, Job{Profile: p, Page: []byte(testPage)}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkDistinctAddresses(b *testing.B) {
	benchmark(b, "jsonl", synthetic(99_000, 99_000, 1, 99_000))
}

func BenchmarkManySamples(b *testing.B) {
	p := synthetic(1_700_000, 30_000, 12, 10_000)
	for _, format := range []string{"top", "folded", "jsonl", "pprof", "speedscope", "perf-script", "svg", "html"} {
		b.Run(format, func(b *testing.B) { benchmark(b, format, p) })
	}
}
