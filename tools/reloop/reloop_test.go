package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func output(t *testing.T, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestARewrittenProgramDoesTheSame(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed")
	}
	linked, rewritten := filepath.Join(t.TempDir(), "linked.wasm"), filepath.Join(t.TempDir(), "rewritten.wasm")
	output(t, []string{"GOOS=js", "GOARCH=wasm"}, "go", "build", "-buildvcs=false", "-o", linked, "./testdata/flow")
	if err := rewriteFile(linked, rewritten, true); err != nil {
		t.Fatal(err)
	}
	runner := filepath.Join(output(t, nil, "go", "env", "GOROOT"), "lib/wasm/wasm_exec_node.js")
	want, got := output(t, nil, "node", runner, linked), output(t, nil, "node", runner, rewritten)
	if got != want || strings.Count(got, "runtime error") != 3 {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}

	small := filepath.Join(t.TempDir(), "small.wasm")
	if err := rewriteFile(linked, small, false); err != nil {
		t.Fatal(err)
	}
	if got := output(t, nil, "node", runner, small); got != want {
		t.Errorf("without names and lines:\n%s\nwant:\n%s", got, want)
	}

	before, after := moduleIn(t, linked), moduleIn(t, rewritten)
	changed := 0
	for i := range before.bodies {
		if !bytes.Equal(before.bodies[i], after.bodies[i]) {
			changed++
		}
	}
	if changed < len(before.bodies)*9/10 {
		t.Errorf("only %d of %d functions were rewritten", changed, len(before.bodies))
	}
}

func TestAnUnknownShapeIsRefused(t *testing.T) {
	prologue := []byte{0, opGlobalGet, 0, opLocalSet, localSP}
	for name, code := range map[string][]byte{
		"an unknown opcode":         {0xfd, 0, opEnd},
		"a switch on another local": {opLoop, typeNone, opBlock, typeNone, opLocalGet, 2, opBrTable, 0, 0, opEnd, opEnd, opUnreachable, opEnd},
	} {
		m := &module{bodies: [][]byte{slices.Concat(prologue, code)}}
		if _, err := m.rewrite(0); !errors.Is(err, errShape) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func moduleIn(t *testing.T, path string) *module {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	m, err := readModule(data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}
