// Reloop rewrites a WebAssembly file from Go's linker so that browsers run it faster: reloop IN OUT.
//
// Go compiles every jump, even that of a plain if or for, as a trip through one switch at the top of its function, because a
// goroutine must be able to resume after any call. Reloop turns the jumps into WebAssembly's own branches and loops,
// and keeps a switch for resuming alone. It also writes out short copies as loads and stores, drops needless conversions,
// has a function's panics share their calls, joins the data segments, and drops the runtime's tables that only a trace reads.
//
// That saves about 22% of the processor time that Chromium takes to turn a large perf.data into stacks.
//
// It depends on how Go's linker lays a function out, so it fails on a shape that it does not know. Otherwise a new
// version of Go could make the page slower without anyone noticing.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	keepNames := flag.Bool("names", false, "keep the functions' names and lines, for a profiler or a panic's trace")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: reloop [-names] IN OUT")
	}
	if err := rewriteFile(flag.Arg(0), flag.Arg(1), *keepNames); err != nil {
		log.Fatal(err)
	}
}

func rewriteFile(in, out string, keepNames bool) error {
	data, err := os.ReadFile(in)
	if err != nil {
		return err
	}
	m, err := readModule(data)
	if err != nil {
		return fmt.Errorf("%s: %w", in, err)
	}
	relooped := 0
	for i := range m.bodies {
		changed, err := m.rewrite(i)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", in, m.names[m.imported+uint64(i)], err)
		}
		if changed {
			relooped++
		}
	}
	if relooped < len(m.bodies)*9/10 { // all but the assembly and the shortest functions have jumps
		return fmt.Errorf("%s: only %d functions in %d have jumps: %w", in, relooped, len(m.bodies), errShape)
	}
	for _, s := range m.sections {
		if s.kind == dataSection && !keepNames {
			if err := dropLines(s.content); err != nil {
				return fmt.Errorf("%s: %w", in, err)
			}
		}
	}
	return os.WriteFile(out, m.encode(keepNames), 0o644)
}

var errShape = errors.New("reloop does not know this shape of code, so it must be taught this version of Go")

// rewrite replaces a function's body, and reports whether it had jumps to restore.
func (m *module) rewrite(i int) (relooped bool, _ error) {
	b, err := readBody(m.bodies[i])
	if err != nil {
		return false, fmt.Errorf("%w: %w", errShape, err)
	}
	if b.followsGo() {
		b = b.withInlineCopies().tidy()
		if f, ok := readFunction(b, m.names); ok {
			m.bodies[i] = f.structured()
			return true, nil
		}
		m.bodies[i] = b.encode()
	}
	if b.jumpsThroughSwitch() {
		return false, errShape
	}
	return false, nil
}
