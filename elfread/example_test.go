package elfread_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/symdrop/symdrop/elfread"
)

func Example() {
	opened, err := os.Open("../internal/symbols/dwarf/testdata/gcc5.elf")
	if err != nil {
		log.Fatal(err)
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		log.Panic(err)
	}
	file, err := elfread.Open(io.NewSectionReader(opened, 0, info.Size()))
	if err != nil {
		log.Panic(err)
	}
	for symbol := range file.Symbols() {
		if symbol.Name != "_ZN4shop3taxERKNS_4CartE" {
			continue
		}
		frames, err := file.Lookup(context.Background(), symbol.Address)
		if err != nil {
			log.Panic(err)
		}
		for _, frame := range frames[0] {
			fmt.Printf("%s at %s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	// Output:
	// shop::Cart::weigh() const at /src/shop.h:11
	// shop::tax(shop::Cart const&) at /src/tax.cpp:13
}
