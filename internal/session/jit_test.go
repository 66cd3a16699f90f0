package session

import (
	"fmt"
	"testing"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

// jitRecording has a sample of each process at one anonymous address.
func jitRecording(pids ...int32) *perftest.File {
	f := perftest.New()
	for _, pid := range pids {
		f.Comm(pid, 0, "node")
		f.Map(perftest.Mapping{PID: pid, Start: base, Size: 0x1000, Path: "//anon"})
		f.Sample(pid, 15, base+0x10)
	}
	return f
}

func perfMap(name string) []byte {
	return fmt.Appendf(nil, "%x 100 stale\n%x 100 %s\n", base, base, name)
}

func TestAPerfMapNamesItsOwnProcess(t *testing.T) {
	p := files{"perf.data": jitRecording(7, 8, 9).Bytes(), "perf-7.map": perfMap("seven"), "perf-8.map": perfMap("eight")}.profile(t)
	wantStacks(t, p, "seven", "eight", "[no-file]")
	wantText(t, moduleOf(t, p, "//anon").Next.String(), "perf-PID.map")
}

func TestAContainersPerfMapIsMatchedByItsAddresses(t *testing.T) {
	p := files{"perf.data": jitRecording(700).Bytes(), "perf-1.map": perfMap("inner")}.profile(t)
	wantStacks(t, p, "inner")
	wantText(t, moduleOf(t, p, "JIT of node 700").Notes[0].String(), "matched by its addresses")
	wantStacks(t, files{"perf.data": jitRecording(700, 701).Bytes(), "perf-1.map": perfMap("inner")}.profile(t), "[no-file]", "[no-file]")
	wantStacks(t, files{"perf.data": jitRecording(700).Bytes(), "a/perf-1.map": perfMap("one"), "b/perf-1.map": perfMap("two")}.profile(t), "[no-file]")
}

func TestJITRecordsNameOnlyWhatNoSymbolDoes(t *testing.T) {
	f := sampleIn("/bin/node", idA)
	f.Sample(7, 3, base+0x210)
	builtins := fmt.Appendf(nil, "%x 1000 Builtin:Call\n", base)
	wantStacks(t, files{"perf.data": f.Bytes(), "node": library(idA, "main"), "perf-7.map": builtins}.profile(t), "main", "Builtin:Call")
}

func TestJITAddressesAreReused(t *testing.T) {
	f := jitRecording(7)
	f.Map(perftest.Mapping{PID: 7, Time: 22, Start: base, Size: 0x1000, Path: "//anon"})
	f.Sample(7, 25, base+0x10)
	dump := f.Encode([6]uint32{0x4a695444, 1, 40, 62, 0, 7}, 0, 0)
	for i, name := range []string{"first", "second"} {
		dump = append(dump, f.Encode([2]uint32{0, 64}, 10*(i+1), [2]uint32{7, 7}, base, base, 0x100, i, name)...)
	}
	p := files{"perf.data": f.Bytes(), "jit-7.dump": dump}.profile(t)
	wantStacks(t, p, "[no-file]", "[no-file]")
	f.Events[0].Monotonic = true
	wantStacks(t, files{"perf.data": f.Bytes(), "jit-7.dump": dump}.profile(t), "first", "second")
	wantText(t, p.Warnings.String(), "-k mono")
}

// perf inject writes one ELF file for each function, without program headers, and maps it from the offset of its code.
func TestFilesOfPerfInject(t *testing.T) {
	jitted := elftest.File{BuildID: idA, Symbols: []elftest.Symbol{elftest.Func("compiled", 0x1000, 0x40)}, Sections: []elftest.Section{elftest.Text(0x1000, 0x40)}}
	jitted.Sections[0].Offset = 0x1000
	data := jitted.Bytes()
	clear(data[56:58]) // e_phnum
	wantStacks(t, files{"perf.data": sampleIn("/tmp/jitted-7-1.so", idA).Bytes(), "jitted-7-1.so": data}.profile(t), "compiled")
}

// .NET maps its code twice from a memfd, so that no page is both writable and executable.
func TestJITCodeInAMemfd(t *testing.T) {
	f := perftest.New()
	f.Map(perftest.Mapping{PID: 700, Start: base, Size: 0x1000, Offset: 0x5000, Path: "/memfd:doublemapper (deleted)", Inode: 3})
	f.Map(perftest.Mapping{PID: 700, Start: base + 0x8000, Size: 0x1000, Path: "//anon"})
	f.Sample(700, 1, base+0x10)
	f.Sample(700, 2, base+0x8010)
	for _, name := range []string{"perf-700.map", "perf-1.map"} {
		wantStacks(t, files{"perf.data": f.Bytes(), name: perfMap("Main")}.profile(t), "Main", "[no-file]")
	}
}

// Programs that are not position-independent all lie at the same addresses, and so do the builtins in node's map.
func TestAContainersPerfMapIsNotForTheHostsProcessOfThatID(t *testing.T) {
	f := jitRecording(700)
	f.Library(1, 0, 0x1400000, "/sbin/init", idA)
	f.Sample(1, 20, 0x1400010)
	list := append(perfMap("inner"), "1400000 100 Builtin:Call\n"...)
	wantStacks(t, files{"perf.data": f.Bytes(), "perf-1.map": list}.profile(t), "inner", "[no-file]")
}
