//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// kernelFolder is kept between runs, since filling it downloads 300 MB.
const kernelFolder = "build/hung-kernel"

var errNeedsTool = errors.New("it needs a program that is not installed")

// linkKernelFiles gives a job some of the files that hang-kernel.sh makes.
func linkKernelFiles(names ...string) func(string) error {
	return func(folder string) (err error) {
		if !fileExists(filepath.Join(kernelFolder, "vmlinux")) {
			for _, tool := range []string{"apt-get", "qemu-system-x86_64", "busybox", "cpio"} {
				if _, err := exec.LookPath(tool); err != nil {
					return fmt.Errorf("%w: %s", errNeedsTool, tool)
				}
			}
			if err := execute("bench/hang-kernel.sh", kernelFolder); err != nil {
				return err
			}
		}
		for _, name := range names {
			err = errors.Join(err, os.Link(filepath.Join(kernelFolder, name), filepath.Join(folder, name)))
		}
		return err
	}
}

const unpackAndSymbolize = `set -e
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
dpkg-deb -x "$2/kernel-dbg.deb" "$unpacked"
grep -oE '[A-Za-z_][A-Za-z0-9_.]*\+0x[0-9a-f]+' "$2/panic.txt" | "$1" --obj "$unpacked"/usr/lib/debug/boot/vmlinux-*`

func packagePeers(folder string) []contender {
	symbolizer, err := exec.LookPath(llvmSymbolizer())
	if err != nil {
		return nil
	}
	return []contender{{name: "dpkg-deb, llvm", command: []string{"sh", "-c", unpackAndSymbolize, "sh", symbolizer, folder}}}
}

const printTasks = `for task in for_each_task(prog):
    try:
        print(prog.stack_trace(task))
    except ValueError as running:
        print(running)
`

func taskPeers(folder string) []contender {
	command := []string{"drgn", "-q", "-c", filepath.Join(folder, "vmcore"), "-s", filepath.Join(folder, "vmlinux"), "--no-default-symbols", "/dev/stdin"}
	return []contender{{"drgn", command, "from drgn.helpers.linux import for_each_task\n" + printTasks}}
}
