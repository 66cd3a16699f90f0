package formats

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/coredump"
	"github.com/symdrop/symdrop/internal/read/folded"
	"github.com/symdrop/symdrop/internal/read/gprofng"
	"github.com/symdrop/symdrop/internal/read/jemalloc"
	"github.com/symdrop/symdrop/internal/read/kdump"
	"github.com/symdrop/symdrop/internal/read/perfdata"
	"github.com/symdrop/symdrop/internal/read/perfscript"
	"github.com/symdrop/symdrop/internal/read/pprof"
	"github.com/symdrop/symdrop/internal/read/report"
	"github.com/symdrop/symdrop/internal/read/trace"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// formats is in the order of trial: the surer a test, the earlier it comes.
var formats = []*Format{
	{Format: of(catalog.Recording, "kernel dump"), Detect: kdump.Is, Capture: model.Dump, Open: kdump.Open},
	{Format: of(catalog.Recording, "core dump"), Detect: coredump.Is, Capture: model.Dump, Open: coredump.Open},
	{Format: of(catalog.ELF, "ELF file"), Detect: startsWith("\x7fELF")},
	{Format: of(catalog.Recording, "perf.data"), Detect: perfdata.Detect, Read: perfdata.Read},
	{Format: of(catalog.Recording, "pprof profile"), Detect: pprof.Detect, Read: pprof.Read},
	{Format: of(catalog.Recording, "jemalloc heap profile"), Capture: model.Sampled, Detect: jemalloc.Detect, Read: jemalloc.Read},
	{Format: of(catalog.CollectorList, "collector's list of files"), Detect: startsWith("# symdrop collector: process, inode")},
	{Format: unsupported("Windows program", onlyELF), Detect: startsWith("MZ\x90\x00")},
	{Format: unsupported("Windows debug file", onlyELF), Detect: startsWith("Microsoft C/C++ MSF")},
	{Format: unsupported("macOS program", onlyELF), Detect: startsWith("\xcf\xfa\xed\xfe")},
	{Format: of(catalog.Recording, "symdrop report"), Detect: report.Detect, Load: report.Load},
	{Format: of(catalog.Recording, "saved symdrop report"), Scan: report.IsPage, Load: report.LoadPage},
	{Format: of(catalog.JITDump, "jitdump"), Detect: jit.IsDump},
	{Format: catalog.Format{Name: "gprofng experiment", Kind: catalog.Recording, Folder: true}, Capture: model.Sampled, Detect: gprofng.Detect, Read: gprofng.Read},
	{Format: of(catalog.KernelSymbols, "kernel symbol list"), Detect: procfs.IsSymbols},
	{Format: of(catalog.Recording, "perf script"), Capture: model.Sampled, Explains: perfscript.Explains, Read: perfscript.Read},
	{Format: of(catalog.Recording, "folded stacks"), Capture: model.Sampled, Explains: folded.Explains, Read: folded.Read},
	// A trace comes before the lists, because a crash report may end with one.
	{Format: of(catalog.Recording, "text trace"), Capture: model.Trace, Explains: trace.Explains, Scan: trace.Scan, Read: trace.Read},
	{Format: of(catalog.KernelModules, "kernel module list"), Detect: procfs.IsModules},
	{Format: of(catalog.ProcessMaps, "process memory map"), Detect: procfs.IsMaps},
	{Format: of(catalog.PerfMap, "perf map"), Detect: jit.IsMap},
}

func of(kind catalog.Kind, name string) catalog.Format { return catalog.Format{Name: name, Kind: kind} }

func unsupported(name, advice string) catalog.Format {
	return catalog.Format{Name: name, Kind: catalog.Unsupported, Advice: advice}
}

const onlyELF = "only Linux's ELF files are read"

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}
