package trace

import (
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
)

const systemtapOutput = `write by shop:
 0xffffffff81001000 : vfs_write+0x0/0x3f0 [kernel]
 0xffffffffc0001020 [xfs+0x1020/0x9000]
 0xffffffffc0002030 (inexact)
 0xffffffff81002040 : ksys_write+0x40/0xf0 at fs/read_write.c:637 [kernel] (inexact)
 0x7f0000001050 : write+0x10/0x90 [/lib/libc.so.6]
 0x550000001060 [/opt/shop+0x1060/0x5000]
 0xffffffff81001000 : vfs_write+0x0/0x3f0 [kernel]

0xffffffff81001000 0xffffffff81002040

Returning from:  0xffffffff81001000 : vfs_write+0x0/0x3f0 [kernel]
Returning to  :  0xffffffff81002040 : ksys_write+0x40/0xf0 [kernel]
<no user backtrace at kernel.function("vfs_write")>

xfs_sync+0x10 [xfs]
ksys_sync+0x20 [kernel]

 0xffffffff81003000
 0xffffffff81004000
`

func TestSystemTap(t *testing.T) {
	r := readText(t, systemtapOutput)
	expect(t, samples(r),
		"write by shop | 1 | vfs_write+0x0/0x3f0 [xfs]+0x1020^ ?0xffffffffc0002030^ ?ksys_write^ write+0x10/0x90 shop+0x1060^",
		" | 1 | vfs_write+0x0/0x3f0",
		" | 1 | 0xffffffff81001000 0xffffffff81002040^",
		" | 1 | vfs_write+0x0/0x3f0 ksys_write+0x40/0xf0^",
		" | 1 | xfs_sync+0x10 ksys_sync+0x20^",
		" | 1 | 0xffffffff81003000 0xffffffff81004000^")
	_, given, _ := onLine(t, r, 5)
	if kernelSide(r, 0) != "KKKKuu" || kernelSide(r, 4) != "KK" || given.Symbol != "ksys_write" || given.Calls[0].Line != 637 {
		t.Errorf("got %s, %s, %+v", kernelSide(r, 0), kernelSide(r, 4), given)
	}
}

const bccOutput = `Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    0xffffffff81001010 copy_page+0x10 [kernel]
    0xffffffff81002020 vfs_write+0x20 [kernel]
    --
    0x00007f0000001050 write+0x10 [libc.so.6]
    0x0000550000001060 [unknown] [shop]
    0x0000550000001070 Cart::add(int, long)+0x8 [shop]
    -                shop (77)
        12

    finish_task_switch
    entry_SYSCALL_64_after_hwframe
    [unknown]
    b'main'
    -                Web Content (78)
        3

    [Missed Kernel Stack]
    -                shop (77)
        1
`

func TestBCC(t *testing.T) {
	r := readText(t, bccOutput, "maps", shopMaps)
	expect(t, samples(r),
		"shop (PID 77) | 12 | copy_page+0x10 vfs_write+0x20^ write+0x10 shop+0x1060^ Cart::add(int, long)^",
		"Web Content (PID 78) | 3 | finish_task_switch entry_SYSCALL_64_after_hwframe^ 0x0 main^",
		"shop (PID 77) | 1 | (recorder-gave-up)")
	if kernelSide(r, 0) != "KKuuu" || kernelSide(r, 1) != "KKuu" || r.Threads[1].Comm != "Web Content" || r.Threads[1].PID != 78 {
		t.Errorf("got %s, %s, %+v", kernelSide(r, 0), kernelSide(r, 1), r.Threads)
	}
}

const bpftraceOutput = `Attaching 2 probes...

@[
	ffffffff81001010 copy_page+16
	ffffffff81002020 vfs_write+32
, 
	7f0000001050 write+16 (/lib/libc.so.6)
	550000001060 0x550000001060 ([unknown])
	1 0x1 ([unknown])
]: 7
@[, ]: 2
@bytes[shop, 
        Cart::add(int, long)+8
        0x550000001060
, 
        vfs_write+32
        entry_SYSCALL_64_after_hwframe+110
, 5]: 4096
@raw[
ffffffff81001010
401136
]: 3
@ids[
        0123456789abcdef0123456789abcdef01234567 0x1139
        0x7f0000009000
]: 1
@calls[shop]: 9
`

func TestBpftrace(t *testing.T) {
	r := readText(t, bpftraceOutput, "maps", shopMaps)
	expect(t, samples(r),
		"@ | 7 | copy_page+0x10 vfs_write+0x20^ write+0x10 shop+0x1060^ 0x1^",
		"@ | 2 | ",
		"@bytes[shop, 5] | 4096 | vfs_write+0x20 entry_SYSCALL_64_after_hwframe+0x6e^ Cart::add(int, long) shop+0x1060^",
		"@raw | 3 | 0xffffffff81001010 0x401136",
		"@ids | 1 | [build 01234567]+0x1139 0x7f0000009000^")
	if kernelSide(r, 2) != "KKuu" || len(r.Events) != 4 || r.Events[r.Samples.At(2).Event].Name != "@bytes" || r.Threads[r.Samples.At(2).Thread].Comm != "shop" {
		t.Errorf("got %s, %+v, %+v", kernelSide(r, 2), r.Events, r.Threads)
	}
	if _, _, module := onLine(t, r, 24); len(module.BuildID) != 40 {
		t.Errorf("got %+v", module)
	}
}

func TestBpftraceOutsideAMap(t *testing.T) {
	r := readText(t, "Attaching 1 probe...\nopen by 77\nffffffff81001010\nffffffff81002020\n\n\tvfs_open+1\n\tdo_syscall_64+93\n")
	expect(t, samples(r), "open by 77 | 1 | 0xffffffff81001010 0xffffffff81002020^", " | 1 | vfs_open+0x1 do_syscall_64+0x5d^")
}

func TestInterruptedFrameIsNoReturnAddress(t *testing.T) {
	r := readText(t, "@[\n  tick+4\n  asm_sysvec_apic_timer_interrupt+22\n  spin+8\n  kthread+16\n]: 1\n")
	expect(t, modeltest.Stacks(r), "tick+0x4 asm_sysvec_apic_timer_interrupt+0x16^ spin+0x8 kthread+0x10^")
}

const glibcOutput = `======= Backtrace: =========
./shop(handler+0x1d) [0x55000000119d]
/lib/libc.so.6(+0x3c050)[0x7f000003c050]
/lib/libc.so.6(abort+0x10)[0x7f0000026010]
[bt] #3 ./old() [0x401136]
./old[0x401140]
[0x7f1000000010]
`

func TestGlibc(t *testing.T) {
	r := readText(t, glibcOutput)
	expect(t, samples(r), "Backtrace | 1 | handler+0x1d^ libc.so.6+0x3c050^ abort+0x10^ old+0x401136^ old+0x401140^ 0x7f1000000010^")
	unplaced, _, module := onLine(t, r, 2)
	placed, _, _ := onLine(t, r, 4)
	if m := r.Mappings[unplaced.Mapping]; m.Start != 0 || m.Virtual || module.Path != "./shop" {
		t.Errorf("got %+v of %+v", m, module)
	}
	if m := r.Mappings[placed.Mapping]; m.Start != 0x7f0000000000 || !m.Virtual {
		t.Errorf("the library's other frame did not place it: %+v", m)
	}
}

const sanitizerOutput = `==77==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010
READ of size 4 at 0x602000000010 thread T0
    #0 0x550000001139 in Cart::total(int) const /src/cart.cc:12:7
    #1 0x550000001200 in main+0x20 (/opt/shop+0x1200) (BuildId: 0123456789abcdef)
    #2 0x7f0000027249  (/lib/libc.so.6:x86_64+0x27249)
    #3 0x7f1000000010  (<unknown module>)

freed by thread T0 here:
    #0 0x7f2000001000 in operator delete(void*) (/lib/libasan.so.8+0x1000)
    #1 0x7f0000027304 in __libc_start_main csu/libc-start.c
    #0 work /src/race.c:5:3 (race+0x1234) (BuildId: 89abcdef89abcdef)
    #1 <null> <null> (libtsan.so.2+0x5678)
`

func TestSanitizers(t *testing.T) {
	r := readText(t, sanitizerOutput)
	expect(t, samples(r),
		"READ of size 4 at 0x602000000010 thread T0 | 1 | Cart::total(int) const main+0x20 libc.so.6+0x27249 0x7f1000000010",
		"freed by thread T0 here | 1 | operator delete(void*) __libc_start_main",
		" | 1 | work libtsan.so.2+0x5678")
	_, first, _ := onLine(t, r, 3)
	second, _, module := onLine(t, r, 4)
	if !slices.Equal(first.Calls, []model.Call{{Symbol: "Cart::total(int) const", File: "/src/cart.cc", Line: 12}}) ||
		module.BuildID != "0123456789abcdef" || !r.Mappings[second.Mapping].Virtual {
		t.Errorf("got %+v and %+v", first, module)
	}
	if r.Threads[0].PID != 77 || !strings.HasPrefix(r.Facts.Crash, "AddressSanitizer: heap-use-after-free") {
		t.Errorf("got %+v, %+v", r.Threads[0], r.Facts)
	}
}

func TestListedAddressesAreNotSteppedBack(t *testing.T) {
	for _, text := range []string{
		"0xffffffff81001000\n0xffffffff81002000\n", "FFFFFFFF81001000\nffffffff81002000", "    0xffffffff81001000\n    0xffffffff81002000\n",
		"0xffffffff81001000, 0xffffffff81002000", "Addresses:\n> 0xffffffff81001000\n> 0xffffffff81002000", "ffffffff81001000 ffffffff81002000",
	} {
		expect(t, modeltest.Stacks(readText(t, text)), "0xffffffff81001000", "0xffffffff81002000")
	}
	expect(t, modeltest.Stacks(readText(t, "0x1139\n0x401136\n")), "[program]+0x1139", "[program]+0x401136")
}
