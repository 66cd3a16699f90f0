package identify

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/read/perfdata"
	"github.com/symdrop/symdrop/internal/read/pprof"
)

var binaryFormats = []*Format{
	{Name: "ELF file", Kind: ELF, Detect: startsWith("\x7fELF")},
	{Name: "perf.data", Kind: Recording, Detect: perfdata.Detect, Read: perfdata.Read},
	{Name: "pprof profile", Kind: Recording, Detect: pprof.Detect, Read: pprof.Read},
	{Name: "collector's list of files", Kind: CollectorList, Detect: startsWith("# symdrop collector: process, inode")},
	{Name: "Windows program", Kind: Unsupported, Detect: startsWith("MZ\x90\x00"), Advice: onlyELF},
	{Name: "Windows debug file", Kind: Unsupported, Detect: startsWith("Microsoft C/C++ MSF"), Advice: onlyELF},
	{Name: "macOS program", Kind: Unsupported, Detect: startsWith("\xcf\xfa\xed\xfe"), Advice: onlyELF},
	{Name: "kernel boot image", Kind: Unsupported, Detect: isBootImage,
		Advice: "it has no symbol table; drop the kernel's vmlinux, its debug package, System.map or /proc/kallsyms"},
}

const onlyELF = "only Linux's ELF files are read"

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

// isBootImage recognises x86's bzImage and arm64's Image.
func isBootImage(head []byte) bool {
	return len(head) > 0x206 && (string(head[0x202:0x206]) == "HdrS" || string(head[56:60]) == "ARM\x64")
}
