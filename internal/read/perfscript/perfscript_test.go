package perfscript

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

const example = `# ========
# hostname : db1
# os release : 6.1.0-9-amd64
# ========
shop    77/78    [001]   100.000500: PERF_RECORD_MMAP2 77/77: [0x550000001000(0x1000) @ 0x1000 08:01 10 0]: r-xp /opt/shop
worker 2    77/78    [001]   100.001000:     250000 cpu-clock:pppH: 
	ffffffff81001010 copy_page+0x10 ([kernel.kallsyms])
	ffffffffc0002020 [unknown] ([xfs])
	    7f0000001050 write+0x10 (/lib/libc.so.6)
	    550000001060 price+0x20 (inlined)
  cart.h:4
	    550000001060 Cart::add(int, long)+0x20 (/opt/shop (deleted))
  cart.cc:12
	               1 [unknown] ([unknown])

swapper     0/0     [000]   100.002000: sched:sched_switch: prev_comm=swapper/0 prev_pid=0 ==> next_comm=shop
	ffffffff81003030 __schedule+0x30 ([kernel.kallsyms])

`

func readText(t *testing.T, text string) *model.Recording {
	t.Helper()
	r, err := Read(t.Context(), read.Input{Data: strings.NewReader(text)})
	if err != nil || r.Validate() != nil || Explains([]byte(text)) == 0 {
		t.Fatalf("not read (%v):\n%s", err, text)
	}
	return r
}

func samples(r *model.Recording) []string {
	lines := modeltest.Stacks(r)
	for i := range lines {
		s := r.Samples.At(i)
		thread := r.Threads[s.Thread]
		lines[i] = fmt.Sprintf("%s %d/%d [%d] %d %d %s: %s", thread.Comm, thread.PID, thread.TID, s.CPU, s.Time, s.Weight, r.Events[s.Event].Name, lines[i])
	}
	return lines
}

func TestCallChains(t *testing.T) {
	for _, text := range []string{example, "Here it is:\r\n> " + strings.ReplaceAll(example, "\n", "\r\n> ")} {
		r := readText(t, text)
		want := []string{
			"worker 2 77/78 [1] 100001000000 250000 cpu-clock:pppH: copy_page+0x10 [xfs]+0xffffffffc0002020^ write+0x10 price<Cart::add(int, long)^ 0x1^",
			"swapper 0/0 [0] 100002000000 1 sched:sched_switch: __schedule+0x30",
		}
		if got := samples(r); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		calls := []model.Call{{Symbol: "price", File: "cart.h", Line: 4}, {Symbol: "Cart::add(int, long)", File: "cart.cc", Line: 12}}
		if got := r.Givens[r.Locations[3].Given].Calls; !slices.Equal(got, calls) {
			t.Errorf("got %+v", got)
		}
		if r.Facts.Host != "db1" || r.Facts.KernelRelease != "6.1.0-9-amd64" || !r.Timed || !r.Threads[1].Idle || r.Events[0].Unit != "nanoseconds" {
			t.Errorf("got %+v", r.Capture)
		}
		if m := r.Mappings[r.Locations[2].Mapping]; m.End != 0 {
			t.Errorf("an address is taken for an offset: %+v", m)
		}
	}
}

func TestOtherHeaders(t *testing.T) {
	for text, want := range map[string]string{
		"   shop  78  5.000000001:  10 cycles:  401136 main+0x6 (/opt/shop)\n":           "shop -1/78 [-1] 5000000001 10 cycles: main+0x6",
		"shop 78 cycles:\n\t401136 main (/opt/shop)\n":                                   "shop -1/78 [-1] 0 1 cycles: main",
		"pool 1 78 [003] 5.5:\n\t401136 main\n":                                          "pool 1 -1/78 [3] 5500000000 1 samples: main",
		":-1 -1 [003] 5.5: 3 cpu/event=0x3c/:\n\tffffffff81000010 f ([kernel.kallsyms])": ":-1 -1/-1 [3] 5500000000 3 cpu/event=0x3c/: f",
	} {
		if got := samples(readText(t, text)); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOffsetsInFilesAreUsed(t *testing.T) {
	r := readText(t, "shop 78 5.5: 1 cycles:\n\t1139 [unknown] (/opt/shop)\n\t27249 [unknown] (/lib/libc.so.6)\n")
	if location := r.Locations[0]; r.Mappings[location.Mapping].End == 0 || location.Address != 0x1139 {
		t.Errorf("got %+v in %+v", location, r.Mappings[location.Mapping])
	}
}

func TestStubsAndInterrupts(t *testing.T) {
	r := readText(t, `shop 78 5.5: 1 cycles:
	ffffffff81000016 asm_exc_page_fault+0x16 ([kernel.kallsyms])
	ffffffff81001008 copy+0x8 ([kernel.kallsyms])
	26150 @plt+0x0 (/lib/libc.so.6)
`)
	if got := modeltest.Stacks(r); got[0] != "asm_exc_page_fault+0x16 copy+0x8 libc.so.6+0x26150" {
		t.Errorf("got %q", got)
	}
}

func TestLogsAreNotPerfScript(t *testing.T) {
	for _, text := range []string{"Mar 3 09:15:01 db1 shop: added 12 (twelve)\n", "step 1 error: bad value (expected)\n"} {
		if Explains([]byte(text)) > 0 {
			t.Errorf("%q is taken for it", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, text string) {
		Explains([]byte(text))
		_, _ = readtest.Files{}.Try(t, Read, []byte(text)) // it may be refused, but what is read must be valid
	})
}

func BenchmarkRead(b *testing.B) {
	_, samples, _ := strings.Cut(example, "r-xp /opt/shop")
	text := strings.Repeat(samples, 20000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := Read(b.Context(), read.Input{Data: strings.NewReader(text)}); err != nil {
			b.Fatal(err)
		}
	}
}
