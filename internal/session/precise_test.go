package session

import (
	"testing"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestAPreciseSamplesAddressIsItsLeaf(t *testing.T) {
	const helper, leaf, middle, outer, kernel = base + 0x10, base + 0x110, base + 0x210, base + 0x310, 0xffffffff81000000
	app := elftest.Library(idA, elftest.Func("helper", 0x1000, 0x100), elftest.Func("leaf", 0x1100, 0x100),
		elftest.Func("middle", 0x1200, 0x100), elftest.Func("outer", 0x1300, 0x100))
	f := perftest.New()
	f.Events[0].Flags = perftest.Precise
	f.Library(7, 1, base, "/bin/app", idA)
	for _, chain := range [][]uint64{
		{perftest.User, leaf, middle, outer},
		{perftest.User, leaf + 8, middle, outer},
		{perftest.User, middle, outer},
		{perftest.User, helper, leaf + 8, middle, outer},
		{perftest.Kernel, kernel, perftest.User, leaf + 8, middle, outer},
	} {
		f.SampleOf(0, 7, 2, leaf, len(chain), chain)
	}
	const want = "leaf middle outer"
	p := files{"perf.data": f.Bytes(), "app": app.Bytes()}.profile(t)
	wantStacks(t, p, want, want, want, want, want)
	for i := range p.Samples.Len() {
		if got := p.Places[p.Stacks.Locations(p.Samples.At(i).Stack)[0]].Address; got != leaf {
			t.Errorf("sample %d is at %#x", i, got)
		}
	}
	if got := stacks(files{"perf.data": f.Bytes()}.profile(t))[1]; got != "[no-file] [no-file] [no-file]" {
		t.Errorf("without the program: got %q", got)
	}
}
