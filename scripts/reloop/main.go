// Reloop rewrites a WebAssembly file from Go's linker so that browsers run it faster: reloop IN OUT.
//
// Go compiles every jump, even that of a plain if or for, as a trip through one switch at the top of its function, because a
// goroutine must be able to resume after any call. Reloop turns the jumps into WebAssembly's own branches and loops,
// and keeps a switch for resuming alone. It also writes out short copies as loads and stores, drops needless conversions,
// has a function's panics share their calls, and joins the data segments.
// A function of any shape that it does not know is left as it is.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	keepNames := flag.Bool("names", false, "keep the functions' names, for a profiler")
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
	rewritten := 0
	for i, data := range m.bodies {
		b, ok := readBody(data)
		if !ok {
			continue
		}
		b = b.withInlineCopies().tidy()
		if f, ok := readFunction(b, m.names); ok {
			m.bodies[i] = f.structured()
			rewritten++
		} else {
			m.bodies[i] = b.encode()
		}
	}
	if rewritten < len(m.bodies)/2 {
		log.Printf("reloop knows the shape of only %d functions in %d from this version of Go, so the page will be slower", rewritten, len(m.bodies))
	}
	return os.WriteFile(out, m.encode(keepNames), 0o644)
}
