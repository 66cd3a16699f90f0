package identify

import (
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

var textFormats = []*Format{
	{Name: "jitdump", Kind: JITDump, Detect: jit.IsDump},
	{Name: "kernel symbol list", Kind: KernelSymbols, Detect: procfs.IsSymbols},
	{Name: "kernel module list", Kind: KernelModules, Detect: procfs.IsModules},
	{Name: "process memory map", Kind: ProcessMaps, Detect: procfs.IsMaps},
	{Name: "perf map", Kind: PerfMap, Detect: jit.IsMap},
}
