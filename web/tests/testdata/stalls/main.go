// Stalls writes the files of perftest.Stalls into a folder, for the browser tests.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

func main() {
	for name, data := range perftest.Stalls() {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), data, 0o600); err != nil {
			log.Fatal(err)
		}
	}
}
