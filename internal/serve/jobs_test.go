package serve

import (
	"bytes"
	"context"
	"errors"
	"os"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A fakePool does each job in a new Worker.
type fakePool struct {
	page         *fakePage
	dies         bool
	done, failed atomic.Int32
}

func (*fakePool) Workers() int { return 4 }

func (*fakePool) SharesFiles() bool { return true }

func (p *fakePool) Run(ctx context.Context, job Job) (source.ScratchFile, error) {
	result, err := (&Worker{Host: p.page}).Do(ctx, job, bytes.NewReader(job.Input))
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
