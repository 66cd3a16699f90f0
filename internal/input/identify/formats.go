package identify

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/coredump"
	"github.com/symdrop/symdrop/internal/read/folded"
	"github.com/symdrop/symdrop/internal/read/gprofng"
	"github.com/symdrop/symdrop/internal/read/kdump"
	"github.com/symdrop/symdrop/internal/read/perfdata"
	"github.com/symdrop/symdrop/internal/read/perfscript"
	"github.com/symdrop/symdrop/internal/read/pprof"
	"github.com/symdrop/symdrop/internal/read/trace"
	"github.com/symdrop/symdrop/internal/report"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// formats is in the order of trial: the surer a test, the earlier it comes.
var formats = []*Format{
	{Name: "kernel dump", Kind: Recording, Detect: kdump.Is, Capture: model.Dump, Read: kdump.Read},
	{Name: "core dump", Kind: Recording, Detect: coredump.Is, Capture: model.Dump, Read: coredump.Read},
	{Name: "ELF file", Kind: ELF, Detect: startsWith("\x7fELF")},
	{Name: "perf.data", Kind: Recording, Detect: perfdata.Detect, Read: perfdata.Read},
	{Name: "pprof profile", Kind: Recording, Detect: pprof.Detect, Read: pprof.Read},
	{Name: "collector's list of files", Kind: CollectorList, Detect: startsWith("# symdrop collector: process, inode")},
	{Name: "Windows program", Kind: Unsupported, Detect: startsWith("MZ\x90\x00"), Advice: onlyELF},
	{Name: "Windows debug file", Kind: Unsupported, Detect: startsWith("Microsoft C/C++ MSF"), Advice: onlyELF},
	{Name: "macOS program", Kind: Unsupported, Detect: startsWith("\xcf\xfa\xed\xfe"), Advice: onlyELF},
	{Name: "kernel boot image", Kind: Unsupported, Detect: isBootImage,
		Advice: "it has no symbol table; drop the kernel's vmlinux, its debug package, System.map or /proc/kallsyms"},
	{Name: "symdrop report", Kind: Recording, Detect: report.Detect, Load: report.Load},
	{Name: "saved symdrop report", Kind: Recording, Scan: report.IsPage, Load: report.LoadPage},
	{Name: "jitdump", Kind: JITDump, Detect: jit.IsDump},
	{Name: "gprofng experiment", Kind: Recording, Capture: model.Sampled, Detect: gprofng.Detect, Read: gprofng.Read, Folder: true},
	{Name: "kernel symbol list", Kind: KernelSymbols, Detect: procfs.IsSymbols},
	{Name: "perf script", Kind: Recording, Capture: model.Sampled, Detect: perfscript.Detect, Read: perfscript.Read},
	{Name: "folded stacks", Kind: Recording, Capture: model.Sampled, Detect: folded.Detect, Read: folded.Read},
	// A trace comes after perf's text, whose frames look like its own, and before the lists, because a crash report may end with one.
	{Name: "text trace", Kind: Recording, Capture: model.Trace, Detect: trace.Detect, Scan: trace.Scan, Read: trace.Read},
	{Name: "kernel module list", Kind: KernelModules, Detect: procfs.IsModules},
	{Name: "process memory map", Kind: ProcessMaps, Detect: procfs.IsMaps},
	{Name: "perf map", Kind: PerfMap, Detect: jit.IsMap},
}

const onlyELF = "only Linux's ELF files are read"

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

// isBootImage recognises x86's bzImage and arm64's Image.
func isBootImage(head []byte) bool {
	return len(head) > 0x206 && (string(head[0x202:0x206]) == "HdrS" || string(head[56:60]) == "ARM\x64")
}
