package match

import (
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// UserKind returns the kind of module that a path in a process's mappings stands for.
func UserKind(path string) model.ModuleKind {
	switch {
	case hasPrefix(path, "[vdso", "linux-vdso.so", "linux-gate.so"):
		return model.VDSO
	case hasPrefix(path, "[", "//anon", "/anon_hugepage", "/dev/zero", "/SYSV", "anon_inode:"),
		strings.HasPrefix(path, "/tmp/perf-") && strings.HasSuffix(path, ".map"): // perf's name for JIT code
		return model.Anonymous
	}
	return model.UserFile
}

func hasPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// UserModule returns the module for a path as a tool or a memory map prints it.
func UserModule(name string) model.Module {
	switch {
	case name == "":
		name = "//anon"
	case strings.HasPrefix(name, "linux-vdso.so"):
		name = "[vdso]"
	}
	return model.Module{Path: name, Kind: UserKind(name)}
}

// KernelModule returns the module for what a tool calls the kernel, one of its modules, or code that it made.
func KernelModule(name string) model.Module {
	bare := strings.Trim(name, "[]")
	switch {
	case bare == "" || bare == "kernel" || strings.HasPrefix(bare, "kernel.kallsyms") || strings.HasPrefix(path.Base(bare), "vmlinux"):
		return model.Module{Path: model.KernelPath, Kind: model.Kernel}
	case bare == "bpf" || hasPrefix(bare, "bpf_prog_", "__builtin__"):
		return model.Module{Path: "[" + bare + "]", Kind: model.KernelCode}
	case strings.Contains(bare, "/"):
		return model.Module{Path: bare, Kind: model.KernelModule}
	}
	return model.Module{Path: "[" + bare + "]", Kind: model.KernelModule}
}

// comparableID returns a build-id in the form in which a recording's and a file's are equal:
// perf keeps 20 bytes, cutting longer ids and padding shorter ones with zeros.
func comparableID(id string) string {
	if strings.Trim(id, "0123456789abcdef") != "" { // one of Go's
		return id
	}
	id = id[:min(len(id), 40)]
	for len(id) > 2 && strings.HasSuffix(id, "00") {
		id = id[:len(id)-2]
	}
	return id
}

// UnpaddedID undoes what older versions of perf did to build-ids of 8 and 16 bytes.
func UnpaddedID(id string) string {
	for _, digits := range []int{16, 32} {
		if len(id) == 40 && strings.Trim(id[digits:], "0") == "" {
			return id[:digits]
		}
	}
	return id
}

// A Census finds the paths that stand for several files, as in containers or across an upgrade. Its zero value is ready.
type Census struct{ byPath map[string]*sightings }

// sightings counts the files under one path by how the recording tells them apart. One file may be seen in each way.
type sightings struct{ byID, byInode, bare int }

// Count notes a distinct file that was sampled. Its BuildID counts only if that came with its mapping.
func (c *Census) Count(m model.Module, hasOwnID bool) {
	if m.Kind != model.UserFile {
		return
	}
	if c.byPath == nil {
		c.byPath = map[string]*sightings{}
	}
	seen := c.byPath[m.FilePath()]
	if seen == nil {
		seen = &sightings{}
		c.byPath[m.FilePath()] = seen
	}
	switch {
	case hasOwnID:
		seen.byID++
	case m.Inode != 0:
		seen.byInode++
	default:
		seen.bare++
	}
}

// Ambiguous reports whether nothing says which of its path's files a module is.
// The recorder may itself have listed several files under that path.
func (c *Census) Ambiguous(m model.Module, listed int) bool {
	seen := c.byPath[m.FilePath()]
	return m.BuildID == "" && (listed > 1 || seen != nil && max(seen.byID, seen.byInode, seen.bare) > 1)
}
