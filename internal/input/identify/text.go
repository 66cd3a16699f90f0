package identify

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/folded"
	"github.com/symdrop/symdrop/internal/read/gprofng"
	"github.com/symdrop/symdrop/internal/read/perfscript"
	"github.com/symdrop/symdrop/internal/read/trace"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// A trace comes before the lists because a crash report may end with a memory map, and after perf's text, whose frames look like its own.
var textFormats = []*Format{
	{Name: "jitdump", Kind: JITDump, Detect: jit.IsDump},
	{Name: "gprofng experiment", Kind: Recording, Capture: model.Sampled, Detect: gprofng.Detect, Read: gprofng.Read, Folder: true},
	{Name: "kernel symbol list", Kind: KernelSymbols, Detect: procfs.IsSymbols},
	{Name: "perf script", Kind: Recording, Capture: model.Sampled, Detect: perfscript.Detect, Read: perfscript.Read},
	{Name: "folded stacks", Kind: Recording, Capture: model.Sampled, Detect: folded.Detect, Read: folded.Read},
	{Name: "text trace", Kind: Recording, Capture: model.Trace, Detect: trace.Detect, Scan: trace.Scan, Read: trace.Read},
	{Name: "kernel module list", Kind: KernelModules, Detect: procfs.IsModules},
	{Name: "process memory map", Kind: ProcessMaps, Detect: procfs.IsMaps},
	{Name: "perf map", Kind: PerfMap, Detect: jit.IsMap},
}
