package serve

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// A fakePool does each job in a Worker that is free.
type fakePool struct {
	workers      sync.Pool
	page         *fakePage
	dies         bool
	done, failed atomic.Int32
}

func (*fakePool) Cores() int { return 4 }

func (*fakePool) SharesFiles() bool { return true }

func (p *fakePool) Run(ctx context.Context, job Job) (source.ScratchFile, error) {
	worker, ok := p.workers.Get().(*Worker)
	if !ok {
		worker = &Worker{Host: p.page}
	}
	defer p.workers.Put(worker)
	result, err := worker.Do(ctx, job, bytes.NewReader(job.Input))
	if err != nil || p.dies {
		p.failed.Add(1)
		return nil, errors.New("the job failed")
	}
	p.done.Add(1)
	return source.Spool(ctx, p.page, bytes.NewReader(result))
}

// lookUpAll names every address of a file's code.
func lookUpAll(ctx context.Context, t *testing.T, file source.Source) ([][]model.Call, object.Status) {
	f, err := elffile.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	text := f.Section(".text")
	addresses := make([]uint64, text.Size)
	for i := range addresses {
		addresses[i] = text.Address + uint64(i)
	}
	o := object.New([]*elffile.File{f}, nil, source.Heap{})
	calls, err := o.Lookup(ctx, addresses)
	if err != nil {
		t.Fatal(err)
	}
	return calls, o.Status()
}

func TestASharedLookupGivesTheSameCalls(t *testing.T) {
	for _, c := range []struct {
		file               string
		dies, done, failed bool
	}{
		{file: "gcc5.elf", done: true},
		{file: "gcc4.elf", done: true},
		{file: "gcc5.elf", dies: true, failed: true},
		{file: "gcc-dwo.elf", failed: true}, // only the core can say which files are missing
		{file: "zlib.elf"},
		{file: "dwz.elf"},
	} {
		content, err := os.ReadFile("../symbols/dwarf/testdata/" + c.file)
		if err != nil {
			t.Fatal(err)
		}
		pool := &fakePool{page: newPage(t), dies: c.dies}
		pool.page.share(c.file, content)
		file := pool.page.File(1, int64(len(content)))
		want, wantStatus := lookUpAll(t.Context(), t, file)
		got, status := lookUpAll(delegator{pool, 1, segmentSize}.join(t.Context()), t, file)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(status, wantStatus) {
			t.Errorf("%+v: sharing changed the calls, or the status from %+v to %+v", c, wantStatus, status)
		}
		if done, failed := pool.done.Load(), pool.failed.Load(); (done > 0) != c.done || (failed > 0) != c.failed {
			t.Errorf("%+v: %d jobs were done and %d failed", c, done, failed)
		}
		idle := &fakePool{page: pool.page}
		if lookUpAll(WithPool(t.Context(), idle), t, file); idle.done.Load()+idle.failed.Load() > 0 {
			t.Errorf("%+v: a small file started a worker", c)
		}
	}
}

func TestOtherWorkersUnwindToTheSameExport(t *testing.T) {
	const base, stack = 0x7f0000000000, 0x7ffd00000000
	library := unwindtest.Library(elf.EM_X86_64, unwindtest.At(0x1000, unwindtest.Frame(16)), unwindtest.At(0x1100))
	library.BuildID, library.Symbols = "c0ffee0123456789", []elftest.Symbol{elftest.Func("leaf", 0x1000, 0x100), elftest.Func("caller", 0x1100, 0x100)}
	f := perftest.New()
	f.SetText(perftest.Arch, "x86_64")
	f.Events[0] = perftest.Event{Fields: perftest.UserRegs | perftest.UserStack, UserRegs: 0b11 << 7, StackSize: 16}
	f.Library(7, 1, base, "/lib/libshop.so", library.BuildID)
	for i := range 300 {
		f.SampleOf(0, 7, uint64(2+i), base+8, 2, stack, base+i%0x100, 16, 0, base+0x110, 16)
	}
	export := func(segmentSize int64) (string, *fakePool) {
		p := newPage(t)
		pool := &fakePool{page: p}
		p.ctx = delegator{pool, minSharedDWARF, segmentSize}.join(t.Context())
		p.dropInto(0, p.share("perf.data", f.Bytes()), p.share("libshop.so", library.Bytes()))
		var output strings.Builder
		if _, err := p.try("export", args{"format": "jsonl"}, &output); err != nil {
			t.Fatal(err)
		}
		return output.String(), pool
	}
	want, idle := export(segmentSize)
	got, busy := export(512)
	if got != want || strings.Count(got, `"symbol":"caller"`) != 300 {
		t.Errorf("got\n%.600s\nwant\n%.600s", got, want)
	}
	// Useless digests would end the handing out after a few.
	if idle.done.Load() > 0 || busy.done.Load() < 8 || busy.failed.Load() > 0 {
		t.Errorf("a small file gave %d jobs; of a large one's, %d were done and %d failed", idle.done.Load(), busy.done.Load(), busy.failed.Load())
	}
}

func TestARehearsalIsOnlyForManyAddresses(t *testing.T) {
	p := newPage(t)
	shared := p.shareExample("files/logmill.debug")[0]
	f, err := elffile.Open(p.File(shared.ID, shared.Size))
	if err != nil {
		t.Fatal(err)
	}
	for many, want := range map[bool]int32{false: 0, true: maxSharers} {
		synctest.Test(t, func(t *testing.T) {
			pool := &fakePool{page: p}
			object.New([]*elffile.File{f}, nil, source.Heap{}).Prepare(delegator{pool, 1, segmentSize}.join(t.Context()), many)
			if synctest.Wait(); pool.done.Load() != want {
				t.Errorf("%d jobs were done, want %d", pool.done.Load(), want)
			}
		})
	}
}

func FuzzDecodePart(f *testing.F) {
	f.Add(encodePart(object.Part{
		Calls: [][]model.Call{nil, {{Symbol: "pay", File: "shop.c", Line: 7}, {Symbol: "main"}}},
		Index: dwarf.Index{Starts: []uint64{0, 90}, Seen: []uint64{0}, Claims: []uint64{0x1000, 0x1100, 0}},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		part, err := decodePart(data)
		if err != nil {
			return
		}
		if again, err := decodePart(encodePart(part)); err != nil || !reflect.DeepEqual(again, part) {
			t.Errorf("%+v came back as %+v, %v", part, again, err)
		}
	})
}
