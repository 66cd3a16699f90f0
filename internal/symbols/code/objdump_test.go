package code

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/hex"
	"flag"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var programs = flag.String("programs", "", "ELF files, separated by commas, to compare with objdump")

// A listed is one line of objdump's listing.
type listed struct {
	address uint64
	bytes   []byte
	text    string
}

var objdumpComment = regexp.MustCompile(` *(<.*|# .*|//.*|; .*)$`)

// parseListing returns the instructions of each function in the output of objdump -d --insn-width=16.
func parseListing(listing []byte) (functions [][]listed) {
	for lines := bufio.NewScanner(bytes.NewReader(listing)); lines.Scan(); {
		fields := strings.SplitN(lines.Text(), "\t", 3)
		if strings.HasSuffix(lines.Text(), ">:") || strings.HasSuffix(lines.Text(), "...") {
			functions = append(functions, nil)
		}
		address, err := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
		if len(fields) < 3 || err != nil {
			continue
		}
		words := strings.Fields(fields[1])
		raw, _ := hex.DecodeString(strings.Join(words, ""))
		if len(words) == 1 {
			slices.Reverse(raw) // arm64's are printed as one number
		}
		text := strings.Join(strings.Fields(objdumpComment.ReplaceAllString(fields[2], "")), " ")
		functions[len(functions)-1] = append(functions[len(functions)-1], listed{address, raw, text})
	}
	return functions
}

// TestPrograms compares whole programs with objdump. Sizes, calls and boundaries must agree; the spellings that differ are logged.
//
//	go test -v -run Programs -programs /usr/lib/x86_64-linux-gnu/libc.so.6
func TestPrograms(t *testing.T) {
	if *programs == "" {
		t.Skip("no -programs")
	}
	for path := range strings.SplitSeq(*programs, ",") {
		file, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		if ForMachine(file.Machine) == ARM64 {
			compareProgram(t, ARM64, ATT, "aarch64-linux-gnu-objdump", "-d", path)
			continue
		}
		compareProgram(t, AMD64, ATT, "objdump", "-d", "--insn-width=16", path)
		compareProgram(t, AMD64, Intel, "objdump", "-d", "--insn-width=16", "-Mintel", path)
	}
}

func compareProgram(t *testing.T, arch Arch, syntax Syntax, command ...string) {
	listing, err := exec.Command(command[0], command[1:]...).Output()
	if err != nil {
		t.Fatal(err)
	}
	total, unknown, differing := 0, 0, 0
	counts, examples := map[string]int{}, map[string]string{}
	for _, function := range parseListing(listing) {
		var body []byte
		for _, want := range function {
			body = append(body, want.bytes...)
		}
		boundaries, at := arch.Boundaries(body), 0
		for _, want := range function {
			got := arch.Decode(body[at:], want.address)
			mnemonic, _, _ := strings.Cut(want.text, " ")
			start := boundaries.StartsAt(uint64(at))
			at += len(want.bytes)
			if strings.Contains(want.text, "(bad)") || strings.HasPrefix(mnemonic, ".") {
				break // data
			}
			if total++; start == Unknown {
				unknown++
			}
			isCall := mnemonic == "call" || mnemonic == "bl" || mnemonic == "blr"
			if start == No || got.Kind != Invalid && got.Size() != len(want.bytes) || isCall && !arch.EndsWithCall(body[:at]) {
				t.Errorf("%x: % x %s: size %d, start %d", want.address, want.bytes, want.text, got.Size(), start)
				break
			}
			if text := got.Text(syntax); text != want.text {
				differing++
				counts[mnemonic]++
				examples[mnemonic] = hex.EncodeToString(want.bytes) + ": " + text + ", want " + want.text
			}
		}
	}
	t.Logf("%s: %d instructions, %d past the known boundaries, %d spelled otherwise", command, total, unknown, differing)
	for _, mnemonic := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] }) {
		t.Logf("%6d %s", counts[mnemonic], examples[mnemonic])
	}
}
