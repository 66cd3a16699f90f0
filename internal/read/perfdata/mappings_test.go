package perfdata

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

// leafModules returns the module of each sample's first frame.
func leafModules(r *model.Recording) (modules []model.Module) {
	for i := range r.Samples.Len() {
		location := r.Locations[r.Stacks.Locations(r.Samples.At(i).Stack)[0]]
		modules = append(modules, r.Modules[r.Mappings[location.Mapping].Module])
	}
	return modules
}

func TestSamplesSeeTheMappingsOfTheirOwnTime(t *testing.T) {
	f := perftest.New()
	f.Sample(7, 25, base)
	f.Library(7, 20, base, "/second.so", "")
	f.Sample(7, 15, base)
	f.Sample(7, 5, base)
	f.Library(7, 10, base, "/first.so", "")
	wantStacks(t, readBytes(t, f.Bytes()), "second.so+0x1000", "first.so+0x1000", "0x7f0000000000")
}

func TestANewMappingSplitsAnOldOne(t *testing.T) {
	f := perftest.New()
	f.Library(7, 1, base, "/outer.so", "")
	f.Map(perftest.Mapping{PID: 7, Time: 2, Start: base + 0x2000, Size: 0x1000, Path: "/inner.so"})
	f.Map(perftest.Mapping{PID: 7, Time: 3, Start: base + 0x8000, Size: 0x1000, Path: "/table.bin", Data: true})
	for _, offset := range []uint64{0x1fff, 0x2000, 0x3000, 0x8000} {
		f.Sample(7, 9, base+offset)
	}
	wantStacks(t, readBytes(t, f.Bytes()), "outer.so+0x2fff", "inner.so+0x0", "outer.so+0x4000", "0x7f0000008000")
}

func TestForkExecAndReusedIDs(t *testing.T) {
	f := perftest.New()
	f.Comm(1, 0, "parent")
	f.Library(1, 0, base, "/parent", "")
	f.Library(5, 0, base, "/old", "")
	f.Fork(5, 1, 0) // made up by perf
	f.Sample(5, 1, base)
	f.Fork(5, 1, 10) // the id is used again
	f.Library(1, 11, base, "/later", "")
	f.Sample(5, 12, base)
	f.Exec(5, 20, "child")
	f.Sample(5, 21, base)
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "old+0x1000", "parent+0x1000", "0x7f0000000000")
	var comms []string
	for i := range 3 {
		comms = append(comms, r.Threads[r.Samples.At(i).Thread].Comm)
	}
	if want := []string{":5", "parent", "child"}; !slices.Equal(comms, want) {
		t.Errorf("got %q, want %q", comms, want)
	}
}

func TestDuringExecTheInterruptedAddressIsTheOldPrograms(t *testing.T) {
	f := perftest.New()
	f.Library(7, 1, 0x400000, "/old", "")
	f.Exec(7, 10, "new")
	f.Library(7, 11, 0x400000, "/new", "")
	f.Map(perftest.Mapping{PID: 7, Time: 13, Start: base, Size: 0x2000, Path: "[vdso]"})
	for _, time := range []uint64{12, 14} {
		f.Sample(7, time, perftest.Kernel, kernelText, perftest.User, 0x400010)
	}
	wantStacks(t, readBytes(t, f.Bytes()), "0xffffffff9d400000 old+0x1010", "0xffffffff9d400000 new+0x1010")
}

func TestTextOnHugePagesKeepsItsFile(t *testing.T) {
	const huge = 2 << 20
	text := perftest.Mapping{Start: base + huge/2, Size: 3 * huge, Offset: 0x1000, Path: "/bin/db"}
	for name, tc := range map[string]struct {
		mappings []perftest.Mapping
		want     string
	}{
		"covers":                       {[]perftest.Mapping{text, {Start: base + huge, Size: 2 * huge, Path: "//anon"}}, "db+0x101010"},
		"continues":                    {[]perftest.Mapping{{Start: text.Start, Size: huge / 2, Offset: 0x1000, Path: "/bin/db"}, {Start: base + huge, Size: huge, Path: "/anon_hugepage (deleted)"}}, "db+0x101010"},
		"precedes":                     {[]perftest.Mapping{{Start: base + huge, Size: huge, Path: "//anon"}, {Start: base + 2*huge, Size: 0x1000, Offset: 2 * huge, Path: "/bin/db"}}, "db+0x200010"},
		"JIT code where a library was": {[]perftest.Mapping{text, {Start: base + huge, Size: 0x10000, Path: "//anon"}}, "//anon+0x10"},
		"JIT heap around a library":    {[]perftest.Mapping{text, {Start: base, Size: 64 * huge, Path: "//anon"}}, "//anon+0x200010"},
	} {
		t.Run(name, func(t *testing.T) {
			f := perftest.New()
			for _, m := range tc.mappings {
				f.Map(m)
			}
			f.Sample(0, 1, base+huge+0x10)
			wantStacks(t, readBytes(t, f.Bytes()), tc.want)
		})
	}
}

func TestOnePathIsSeveralFiles(t *testing.T) {
	id := strings.Repeat("a1", 20)
	for name, tc := range map[string]struct {
		second    perftest.Mapping
		listed    []string
		ambiguous bool
	}{
		"another inode":                   {perftest.Mapping{Inode: 2, Generation: 1}, []string{id}, true},
		"the inode again, for a new file": {perftest.Mapping{Inode: 1, Generation: 2}, []string{id}, true},
		"two ids, but not whose":          {perftest.Mapping{Inode: 2, Generation: 1}, []string{id, strings.Repeat("b2", 20)}, true},
		"one id for each":                 {perftest.Mapping{Inode: 2, Generation: 1}, []string{id, id}, false},
		"the same file":                   {perftest.Mapping{Inode: 1, Generation: 1}, []string{id}, false},
	} {
		f := perftest.New()
		for pid, m := range []perftest.Mapping{{Inode: 1, Generation: 1}, tc.second} {
			m.PID, m.Time, m.Start, m.Size, m.Path = int32(pid+1), 1, base, 0x1000, "/app/server"
			f.Map(m)
			f.Sample(m.PID, 2, base)
		}
		for _, id := range tc.listed {
			f.ListBuildID("/app/server", id, false)
		}
		for _, m := range leafModules(readBytes(t, f.Bytes())) {
			if m.Ambiguous != tc.ambiguous || (m.BuildID == id) == tc.ambiguous {
				t.Errorf("%s: got %+v", name, m)
			}
		}
	}
}

func TestKernelBuildIDs(t *testing.T) {
	kernel, shared, own := strings.Repeat("11", 20), strings.Repeat("22", 20), strings.Repeat("33", 20)
	f := perftest.New()
	f.MapKernel("_stext", kernelText, 0x1000, "")
	f.Sample(0, 1, perftest.Kernel, kernelText)
	for i, name := range []string{"[a]", "[b]", "[crc_32]"} {
		f.Map(perftest.Mapping{PID: -1, Start: 0xffffffffc0000000 + uint64(i)<<12, Size: 0x1000, Path: name})
		f.Sample(0, 1, perftest.Kernel, 0xffffffffc0000000+uint64(i)<<12)
	}
	f.ListBuildID("/tmp/vmlinux", kernel, true)
	f.ListBuildID("/lib/modules/a.ko", shared, true)
	f.ListBuildID("/lib/modules/b.ko", shared, true)
	f.ListBuildID("/lib/modules/crc-32.ko.xz", own, true)
	f.Features[featureBuildIDs] = append(f.Features[featureBuildIDs], "damage"...)
	r := readBytes(t, f.Bytes())
	var ids []string
	for _, m := range leafModules(r) {
		ids = append(ids, m.BuildID)
	}
	if want := []string{kernel, "", "", own}; !slices.Equal(ids, want) {
		t.Errorf("got %q, want %q", ids, want)
	}
	if want := (model.KernelBase{Anchor: "_stext", AnchorAddress: kernelText, End: kernelText + 0x1000}); r.Kernel != want {
		t.Errorf("got %+v", r.Kernel)
	}
	wantWarning(t, r, "table of build-ids is damaged")
}

func TestOverlappingModulesAreClipped(t *testing.T) {
	f := perftest.New()
	f.Map(perftest.Mapping{PID: -1, Start: 0xffffffffc0002000, Size: 0x1000, Path: "[high]"})
	f.Map(perftest.Mapping{PID: -1, Start: 0xffffffffc0000000, Size: 0x9000, Path: "[low]"})
	f.Sample(0, 1, perftest.Kernel, 0xffffffffc0002010, 0xffffffffc0000010)
	wantStacks(t, readBytes(t, f.Bytes()), "[high]+0x10 [low]+0x10^")
}

func TestBPFProgramsComeAndGo(t *testing.T) {
	const address uint64 = 0xffffffffc0001000
	f := perftest.New()
	symbol := func(time uint64, unregister uint16, name string) {
		f.Stamped(recordKsymbol, 0, 0, time, address, uint32(0x100), uint16(1), unregister, name)
	}
	symbol(30, 0, "bpf_prog_second")
	symbol(10, 0, "bpf_prog_first")
	symbol(20, 1, "bpf_prog_first")
	for _, time := range []uint64{15, 25, 35} {
		f.Sample(0, time, perftest.Kernel, address)
	}
	wantStacks(t, readBytes(t, f.Bytes()), "bpf_prog_first+0x0", "0xffffffffc0001000", "bpf_prog_second+0x0")
}

func TestAnotherMountNamespaceIsAContainer(t *testing.T) {
	f := perftest.New()
	for pid, mounts := range []uint64{1: 400, 2: 555} {
		f.Stamped(recordNamespaces, 0, int32(pid), 0, int32(pid), int32(pid), 7, [14]uint64{11: mounts})
		f.Sample(int32(pid), 1, 0x10)
	}
	if threads := readBytes(t, f.Bytes()).Threads; !threads[0].Idle || threads[1].Container != "" || threads[2].Container != "mnt:555" {
		t.Errorf("got %+v", threads)
	}
}

func TestProcessesShareTheStacksOfOneFile(t *testing.T) {
	f := perftest.New()
	loads := []perftest.Mapping{{PID: 7, Start: base}, {PID: 8, Start: base + 0x50000}, {PID: 8, Start: base + 0x90000}}
	for _, load := range loads {
		f.Library(load.PID, 1, load.Start, "/lib.so", "")
		f.Sample(load.PID, 2, load.Start+0x10)
	}
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "lib.so+0x1010", "lib.so+0x1010", "lib.so+0x1010")
	for i, load := range loads {
		location := r.Locations[r.Stacks.Locations(r.Samples.At(i).Stack)[0]]
		if got := r.Shifts.Address(load.PID, &model.Place{Address: location.Address, Mapping: location.Mapping}); got != load.Start+0x10 {
			t.Errorf("sample %d was recorded at %#x, not %#x", i, load.Start+0x10, got)
		}
	}
	if r.Samples.At(0).Stack != r.Samples.At(1).Stack {
		t.Error("the two processes have stacks of their own")
	}
}

func TestAMappingMayComeRoundsLate(t *testing.T) {
	const rounds, perRound = 12, batchSize / 2
	for _, late := range []int{1, rounds - 1} { // within what perf promises, and far beyond it
		f := perftest.New()
		f.Library(7, 1, base, "/old.so", "")
		for round := range rounds {
			for i := range perRound {
				f.Sample(7, uint64(10+round*perRound+i), base)
			}
			if round == late {
				f.Library(7, 15, base, "/new.so", "")
			}
			f.Record(recordFinishedRound, 0)
		}
		for i, m := range leafModules(readBytes(t, f.Bytes())) {
			if (m.Path == "/old.so") != (i < 5) {
				t.Fatalf("%d rounds late: sample %d is in %s", late, i, m.Path)
			}
		}
	}
}

func TestAVmlinuxIsNoModuleWhateverItsFolder(t *testing.T) {
	id := strings.Repeat("11", 20)
	f := perftest.New()
	f.MapKernel("_text", kernelText, 0x1000, "")
	f.Sample(0, 1, perftest.Kernel, kernelText)
	f.ListBuildID("/home/j.kowalski/vmlinux", id, true)
	if m := leafModules(readBytes(t, f.Bytes()))[0]; m.BuildID != id {
		t.Errorf("got %+v", m)
	}
}

func TestABuildIDHasItsStoredSize(t *testing.T) {
	const hasSize = 1 << 15
	f := perftest.New()
	f.Library(7, 1, base, "/app", "")
	f.Sample(7, 2, base)
	f.Record(recordBuildID, hasSize|modeUser, int32(-1), []byte("\x01\x02\x03\x04\x05\x06\x07\x00 left behind"), [4]byte{8}, "/app")
	if m := leafModules(readBytes(t, f.Piped()))[0]; m.BuildID != "0102030405060700" {
		t.Errorf("got %+v", m)
	}
}

func TestAnEventWithRegistersMayComeAfterSamplesWerePlaced(t *testing.T) {
	f := perftest.New()
	f.Library(7, 1, base, "/lib.so", "aa")
	f.Library(8, 1, base, "/lib.so", "bb")
	for i := range uint64(batchSize) {
		f.Sample(7, 2+i, base+i)
	}
	f.Record(recordFinishedRound, 0)
	late := perftest.New()
	late.Events[0].Fields |= perftest.UserRegs
	if r := readBytes(t, append(f.Piped(), late.Piped()[pipeHeaderSize:]...)); r.Samples.Len() != batchSize {
		t.Errorf("got %d samples", r.Samples.Len())
	}
}

// Comparing the lines anew for each file would take minutes.
func TestManyLinesForOnePath(t *testing.T) {
	const files = 150000
	f, id := perftest.New(), strings.Repeat("ab", buildIDSize)
	f.ListBuildID("/bin/app", id, false)
	for feature, line := range f.Features {
		if bytes.Contains(line, []byte("/bin/app")) {
			f.Features[feature] = bytes.Repeat(line, files)
		}
	}
	for inode := range uint64(files) {
		f.Map(perftest.Mapping{PID: 7, Time: 1, Start: base, Size: 0x1000, Path: "/bin/app", Inode: inode + 1})
	}
	if got := readBytes(t, f.Bytes()).Modules[files].BuildID; got != id {
		t.Errorf("got %q", got)
	}
}
