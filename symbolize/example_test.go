package symbolize_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/symdrop/symdrop/symbolize"
)

func Example() {
	ctx := context.Background()
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	if err := session.AddPath(ctx, "../testdata/example/files"); err != nil {
		log.Print(err)
	}
	profile, err := session.Profile(ctx, symbolize.ProfileOptions{})
	if err != nil {
		log.Print(err)
		return
	}

	inChecksum := 0
	for sample := range profile.Samples() {
		for _, frame := range sample.Frames {
			if frame.Symbol == "_ZN5codec8checksumEPKhm" && frame.Address == sample.Frames[0].Address {
				inChecksum++
			}
		}
	}
	fmt.Println(inChecksum, "samples in codec::checksum")
	for module := range profile.Modules() {
		if module.Match == "build-id" && module.Path == "/opt/logmill/bin/logmill" {
			fmt.Println(module.Path, "has", module.Detail, "from", module.Files)
		}
	}
	// Output:
	// 441 samples in codec::checksum
	// /opt/logmill/bin/logmill has lines from [files/logmill.debug files/logmill]
}

func ExampleProfile_Export() {
	ctx := context.Background()
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	stacks := []byte("main;parse 3\nmain;render 5\nmain;parse 1\n")
	if err := session.Add(ctx, "stacks.folded", bytes.NewReader(stacks), int64(len(stacks))); err != nil {
		log.Print(err)
	}
	profile, err := session.Profile(ctx, symbolize.ProfileOptions{})
	if err == nil {
		err = profile.Export(ctx, os.Stdout, "folded", symbolize.ExportOptions{})
	}
	if err != nil {
		log.Print(err)
	}
	for file := range session.Files() {
		fmt.Println(session.Recordings(), file.Note)
	}
	// Output:
	// main;parse 4
	// main;render 5
	// [stacks.folded] A recording of 3 samples.
}
