package trace

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
)

const x86Oops = `BUG: kernel NULL pointer dereference, address: 0000000000000008
Oops: Oops: 0002 [#1] PREEMPT SMP NOPTI
CPU: 3 UID: 0 PID: 812 Comm: disk writer Tainted: G           O       6.12.0-1-amd64 #1 0123456789abcdef0123456789abcdef01234567
Hardware name: Example board
RIP: 0010:queue_put+0x1c/0x90 [demo 89abcdef89abcdef89abcdef89abcdef89abcdef]
Code: 48 89 e5 <48> 89 47 08
RSP: 0018:ffffb0000001fe00 EFLAGS: 00010246
Call Trace:
 <IRQ>
 ? __die+0x23/0x70
 ? queue_put+0x1c/0x90 [demo 89abcdef89abcdef89abcdef89abcdef89abcdef]
 0xffffffffc0aa1020
 asm_common_interrupt+0x26/0x40
 </IRQ>
 <TASK>
RIP: 0010:copy_page+0x7/0x10
Code: 90 90
RSP: 0018:ffffb0000002fe00 EFLAGS: 00000246
eth0: link is up
 do_exit.cold+0x40/0x40
 entry_SYSCALL_64_after_hwframe+0x76/0x7e
RIP: 0033:0x7f0000001234
 </TASK>
Modules linked in: demo(O)
---[ end trace 0000000000000000 ]---
RIP: 0010:queue_put+0x1c/0x90 [demo 89abcdef89abcdef89abcdef89abcdef89abcdef]
Kernel panic - not syncing: Fatal exception in interrupt
Kernel Offset: 0x1c400000 from 0xffffffff81000000 (relocation range: 0xffffffff80000000-0xffffffffbfffffff)
`

func TestX86Oops(t *testing.T) {
	r := readText(t, x86Oops)
	expect(t, samples(r),
		"disk writer (PID 812) on CPU 3: BUG: kernel NULL pointer dereference, address: 0000000000000008 | 1 | "+
			"queue_put+0x1c/0x90 ?__die+0x23/0x70^ ?queue_put+0x1c/0x90 0xffffffffc0aa1020^ asm_common_interrupt+0x26/0x40^ "+
			"copy_page+0x7/0x10 do_exit.cold+0x40/0x40^ entry_SYSCALL_64_after_hwframe+0x76/0x7e^ 0x7f0000001234",
		"Registers, repeated | 0 | queue_put+0x1c/0x90")
	thread := r.Threads[r.Samples.At(0).Thread]
	if kernelSide(r, 0) != "KKKKKKKKu" || thread.Comm != "disk writer" || thread.TID != 812 || r.Samples.At(0).CPU != 3 {
		t.Errorf("got %s of %+v", kernelSide(r, 0), thread)
	}
	if r.Facts.KernelRelease != "6.12.0-1-amd64" || !strings.HasPrefix(r.Facts.Crash, "BUG: kernel NULL") ||
		r.Kernel.Slide != 0x1c400000 || r.Kernel.SlideFrom == "" || len(r.Warnings) > 0 {
		t.Errorf("got %+v, %+v, %q", r.Facts, r.Kernel, r.Warnings)
	}
	if location, _, module := onLine(t, r, 5); location.Flags&model.NoAddress == 0 ||
		module != (model.Module{Path: "[demo]", Kind: model.KernelModule, BuildID: strings.Repeat("89abcdef", 5)}) {
		t.Errorf("got %+v in %+v", location, module)
	}
	if _, _, module := onLine(t, r, 10); module.Kind != model.Kernel || !strings.HasPrefix(module.BuildID, "01234567") {
		t.Errorf("got %+v", module)
	}
}

func TestLogPrefixes(t *testing.T) {
	want := samples(readText(t, x86Oops))
	for _, prefix := range []string{
		"[  504.517915] ", "<4>[  504.517915] ", "<4>", "[  504.517915][ T812] ", "[504.517915] [    C3] ", "[Mon Mar  3 09:15:01 2025] ",
		"[  +0.000012] ", "[<    0.000012>] ", "[Mar 3 09:15] ", "kern  :warn  : [  504.517915] ", "4,1234,504517915,-;", "4,12,504517915,-,caller=T812;",
		"2025-03-03T09:15:01,517915+00:00 ", "Mar  3 09:15:01 db1 kernel: ", "Mar  3 09:15:01 db1 kernel: [  504.517915] ",
		"2025-03-03T09:15:01.517915+01:00 db1 kernel: ", "[  504.517915] db1 kernel: ", "Mon 2025-03-03 09:15:01 UTC db1 kernel: ",
		"node-7 | [  504.517915] ", "messages-20250303:Mar  3 09:15:01 db1 kernel:", "09:15:01.517 ", "2025-03-03 09:15:01 ",
	} {
		t.Run(prefix, func(t *testing.T) {
			expect(t, samples(readText(t, prefix+strings.ReplaceAll(x86Oops, "\n", "\n"+prefix))), want...)
		})
	}
}

func TestUnknownPrefixIsLearntFromTheHeading(t *testing.T) {
	r := readText(t, "rack9/17 Call Trace:\nrack9/18  ? one+0x1/0x10\nrack9/100  two+0x2/0x10\n")
	expect(t, modeltest.Stacks(r), "?one+0x1/0x10^ two+0x2/0x10^")
}

const oldX86Oops = `BUG: unable to handle kernel paging request at 00000000deadbeef
IP: [<ffffffffa0012345>] queue_put+0x15/0x60 [demo]
PGD 0
Oops: 0002 [#1] SMP
Pid: 4242, comm: cat Not tainted 2.6.32-754.el6.x86_64 #1 Example board
RIP: 0010:[<ffffffffa0012345>]  [<ffffffffa0012345>] queue_put+0x15/0x60 [demo]
Stack:
 ffff880000001000 ffffffff81000010 ffff880000002000
Call Trace:
 <IRQ>  [<ffffffff81001010>] ? poll+0x10/0x20
 [<ffffffffa0020010>] :ext3:ext3_sync+0x10/0x20
 <EOI>  [<ffffffff81002020>] vfs_read+0x20/0x80
 [<ffffffffa0030000>] 0xffffffffa0030000
Code: 48 89
RIP  [<ffffffffa0012345>] queue_put+0x15/0x60 [demo]
`

func TestOldX86Oops(t *testing.T) {
	r := readText(t, oldX86Oops)
	const title = "cat (PID 4242): BUG: unable to handle kernel paging request at 00000000deadbeef"
	expect(t, samples(r),
		"Registers of "+title+" | 0 | queue_put+0x15/0x60",
		title+" | 1 | queue_put+0x15/0x60 ?poll+0x10/0x20^ ext3_sync+0x10/0x20^ vfs_read+0x20/0x80^ 0xffffffffa0030000^",
		"Registers, repeated | 0 | queue_put+0x15/0x60")
	location, _, module := onLine(t, r, 11)
	if location.Address != 0xffffffffa0020010 || location.Flags&model.NoAddress != 0 || module.Path != "[ext3]" ||
		r.Facts.KernelRelease != "2.6.32-754.el6.x86_64" {
		t.Errorf("got %+v in %+v of %+v", location, module, r.Facts)
	}
}

const arm64Oops = `WARNING: CPU: 1 PID: 9 at lib/list.c:28 list_check+0x44/0xb0
CPU: 1 PID: 9 Comm: kworker/1:0 Not tainted 6.1.0-9-arm64 #1  Debian 6.1.27-1
pstate: 60400005 (nZCv daif +PAN -UAO)
pc : list_check+0x44/0xb0
lr : list_check+0x40/0xb0
sp : ffff80000800bd00
x29: ffff80000800bd00 x28: 0000000000000000
Call trace:
 list_check+0x44/0xb0
 el1h_64_irq+0x64/0x68
 spin+0x8/0x20
 other+0x4/0x20 [demo] (P)
 ret_from_fork+0x10/0x20
---[ end trace 0000000000000000 ]---
Kernel Offset: disabled
`

func TestArm64Warning(t *testing.T) {
	r := readText(t, arm64Oops)
	const title = "kworker/1:0 (PID 9) on CPU 1: WARNING: CPU: 1 PID: 9 at lib/list.c:28 list_check+0x44/0xb0"
	expect(t, samples(r),
		"Registers of "+title+" | 0 | list_check+0x44/0xb0 list_check+0x40/0xb0^",
		title+" | 1 | list_check+0x44/0xb0 el1h_64_irq+0x64/0x68^ spin+0x8/0x20 other+0x4/0x20 ret_from_fork+0x10/0x20^")
	if r.Facts.KernelRelease != "6.1.0-9-arm64" {
		t.Errorf("the release is %q, not the one before the build's number", r.Facts.KernelRelease)
	}
	if _, given, _ := onLine(t, r, 1); given.Symbol != "list_check" || r.Kernel.SlideFrom == "" || r.Kernel.Slide != 0 || r.Facts.Crash != "" {
		t.Errorf("got %+v, %+v, %+v", given, r.Kernel, r.Facts)
	}
}

func TestOldArm64Registers(t *testing.T) {
	r := readText(t, `PC is at poke+0x8/0x20
LR is at caller+0x10/0x40
pc : [<ffff000008081008>] lr : [<ffff000008082010>] pstate: 60000145
Call trace:
[<ffff000008081008>] poke+0x8/0x20
[<ffff000008082010>] caller+0x10/0x40
`)
	expect(t, modeltest.Stacks(r), "poke+0x8/0x20 caller+0x10/0x40^", "poke+0x8/0x20 caller+0x10/0x40^")
}

const taskDump = `INFO: task backup:77 blocked for more than 120 seconds.
      Tainted: G           OE     6.8.0-31-generic #31-Ubuntu
task:backup          state:D stack:0     pid:77    tgid:70    ppid:1      flags:0x00000002
Call Trace:
 schedule+0x5a/0xd0
 wait_for_disk+0x10/0x20
mail daemon     S ffff88003fc13680     0  1234   1233 0x00000080
 ffff880000001000 0000000000000086
Call Trace:
 [<ffffffff81001010>] schedule+0x29/0x70
==> /proc/5/stack <==
[<0>] do_wait+0x160/0x2f0
[<00000000a1b2c3d4>] kernel_wait4+0xb4/0x160
[<ffffffffffffffff>] 0xffffffffffffffff
`

func TestTaskDump(t *testing.T) {
	r := readText(t, taskDump)
	expect(t, samples(r),
		"backup (PID 77): INFO: task backup:77 blocked for more than 120 seconds. | 1 | schedule+0x5a/0xd0^ wait_for_disk+0x10/0x20^",
		"mail daemon (PID 1234) | 1 | schedule+0x29/0x70^",
		"==> /proc/5/stack <== | 1 | do_wait+0x160/0x2f0^ kernel_wait4+0xb4/0x160^")
	if location, _, _ := onLine(t, r, 13); location.Flags&model.NoAddress == 0 || r.Threads[0].PID != 70 ||
		r.Facts.KernelRelease != "6.8.0-31-generic" {
		t.Errorf("got %+v of %+v on %+v", location, r.Threads[0], r.Facts)
	}
}

const twoBoots = `[  900.000000] CPU: 0 PID: 1 Comm: old Not tainted 6.1.0-1 #1
[  900.000000] Call Trace:
[  900.000000]  [<ffffffff91000010>] early+0x10/0x20
[  900.000000]  0xffffffff91000110
[  900.000000] Kernel Offset: 0x10000000 from 0xffffffff81000000
[    7.000000] CPU: 0 PID: 1 Comm: new Not tainted 6.1.0-1 #1
[    7.000000] Call Trace:
[    7.000000]  late+0x10/0x20
[    7.000000]  0xffffffffa1000110
`

func TestSlideStaysWithItsBoot(t *testing.T) {
	for name, text := range map[string]string{
		"time starts again":   strings.Replace(twoBoots, "Kernel Offset", "nothing", 1),
		"a report follows it": strings.ReplaceAll(twoBoots, "    7.", "  901."),
	} {
		r := readText(t, text)
		named, given, _ := onLine(t, r, 3)
		raw, _, _ := onLine(t, r, 4)
		own, _, _ := onLine(t, r, 9)
		if r.Kernel.SlideFrom != "" || named.Flags&model.NoAddress == 0 || given.Symbol != "early" ||
			raw.Flags&model.Foreign == 0 || own.Flags&model.Foreign != 0 || len(r.Warnings) != 1 {
			t.Errorf("%s: got %+v, %+v, %+v, %+v, %q", name, r.Kernel, named, raw, own, r.Warnings)
		}
	}
}

func TestBootThatCrashedIsChosen(t *testing.T) {
	r := readText(t, "[  900.000000] Kernel panic - not syncing: test\n"+strings.Replace(twoBoots, "new Not tainted 6.1.0-1", "new Not tainted 6.1.0-2", 1))
	_, own, _ := onLine(t, r, 4)
	_, other, module := onLine(t, r, 9)
	if r.Kernel.Slide != 0x10000000 || r.Facts.KernelRelease != "6.1.0-1" || own.Symbol != "early" {
		t.Errorf("got %+v, %+v, %+v", r.Kernel, r.Facts, own)
	}
	if other.Symbol != "" || len(other.Calls) != 1 || other.Calls[0].Symbol != "late" || module.Path != "" {
		t.Errorf("a frame of another release could still be looked up: %+v", other)
	}
}

func TestSlideAboveAList(t *testing.T) {
	r := readText(t, "Kernel Offset: 0x200000 from 0xffffffff81000000\n0xffffffff81200010\n0xffffffff81200020\n")
	if r.Kernel.Slide != 0x200000 || r.Locations[0].Flags != model.InKernel {
		t.Errorf("got %+v, %+v", r.Kernel, r.Locations)
	}
}

func TestScanKernelLog(t *testing.T) {
	b := model.NewBuilder("dump", model.Dump)
	b.Text = strings.Split(x86Oops, "\n")
	if err := ScanKernelLog(t.Context(), b); err != nil {
		t.Fatal(err)
	}
	if _, given, _ := onLine(t, b.Recording, 20); given.Symbol != "do_exit.cold" || len(b.Locations) != 9 || b.Samples.Len() != 0 ||
		b.Facts.Crash == "" || b.Kernel.SlideFrom != "" {
		t.Errorf("got %+v among %d locations and %d samples", given, len(b.Locations), b.Samples.Len())
	}
}

func TestCallSitesInMessagesAreReturnAddresses(t *testing.T) {
	r := readText(t, `BUG: KASAN: slab-use-after-free in reader+0x19/0x80
WARNING: CPU: 1 PID: 9 at lib/list.c:28 list_check+0x44/0xb0
 #0: ffff888100e2c0e0 (&sb->lock){++++}-{3:3}, at: [<ffffffff81000126>] walk+0x26/0x50
Call Trace:
 walk+0x30/0x50
`)
	for line, want := range map[int]bool{1: true, 2: false, 3: true} {
		if location, _, _ := onLine(t, r, line); location.Flags&model.Return != 0 != want {
			t.Errorf("line %d has the flags %v", line, location.Flags)
		}
	}
}
