//go:build linux

package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

func execute(command ...string) error {
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %.500s", command[0], err, output)
	}
	return nil
}

// recordWorkload needs perf, and the right to use it.
func recordWorkload(duration string, options ...string) func(string) error {
	return func(folder string) error {
		program := filepath.Join(folder, "workload")
		record := []string{"perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-o", filepath.Join(folder, "perf.data")}
		return errors.Join(
			execute("go", "build", "-o", program, "./bench/workload"),
			execute(slices.Concat(record, options, []string{"--", program, "-for", duration})...),
			execute("cp", "--no-preserve=mode", "/proc/kallsyms", folder),
		)
	}
}

func profilePeers(folder string) []contender {
	recording := filepath.Join(folder, "perf.data")
	data := []string{"-f", "-i", recording, "--kallsyms", filepath.Join(folder, "kallsyms"), "--no-inline"}
	return []contender{
		{name: "perf report", command: slices.Concat([]string{"perf", "report"}, data, strings.Fields("--stdio --no-children -g folded,0,caller,count -s comm"))},
		{name: "perf script", command: slices.Concat([]string{"perf", "script"}, data, []string{"-F", "comm,ip,sym"})},
		{name: "samply import", command: []string{
			"samply", "import", recording, "--save-only", "--unstable-presymbolicate", "-o", filepath.Join(workFolder, "samply.json"),
		}},
	}
}

const addressCount = 100_000

// spreadAddresses returns addresses spread evenly over a program's code, and where that code lies.
func spreadAddresses(program string) (addresses []uint64, text elf.SectionHeader, err error) {
	file, err := elf.Open(program)
	if err != nil {
		return nil, text, err
	}
	defer file.Close()
	text = file.Section(".text").SectionHeader
	for i := range uint64(addressCount) {
		addresses = append(addresses, text.Addr+i*text.Size/addressCount)
	}
	return addresses, text, nil
}

// makeAddresses builds Go's compiler, the largest program at hand, and writes a profile of bare addresses in it.
func makeAddresses(folder string) error {
	program := filepath.Join(folder, "compile")
	if err := execute("go", "build", "-ldflags=-compressdwarf=false", "-o", program, "cmd/compile"); err != nil {
		return err
	}
	addresses, text, err := spreadAddresses(program)
	if err != nil {
		return err
	}
	mapping := &profile.Mapping{ID: 1, File: "compile", Start: text.Addr, Limit: text.Addr + text.Size, Offset: text.Offset}
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}, Mapping: []*profile.Mapping{mapping}}
	for i, address := range addresses {
		p.Location = append(p.Location, &profile.Location{ID: uint64(i + 1), Mapping: mapping, Address: address})
		p.Sample = append(p.Sample, &profile.Sample{Location: p.Location[i:][:1], Value: []int64{1}})
	}
	return create(filepath.Join(folder, "addresses.pb.gz"), p.Write)
}

func addressPeers(folder string) []contender {
	program := filepath.Join(folder, "compile")
	addresses, _, _ := spreadAddresses(program)
	var list []byte
	for _, address := range addresses {
		list = fmt.Appendf(list, "%#x\n", address)
	}
	return []contender{{"llvm-symbolizer", []string{llvmSymbolizer(), "--obj", program}, string(list)}}
}

func llvmSymbolizer() string {
	if versioned, _ := filepath.Glob("/usr/bin/llvm-symbolizer-*"); len(versioned) > 0 {
		return versioned[len(versioned)-1]
	}
	return "llvm-symbolizer"
}

func linkFolder(original string) func(string) error {
	return func(folder string) error { return execute("cp", "-rlL", original+"/.", folder) }
}

func create(name string, write func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
