package elfread_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/symdrop/symdrop/elfread"
)

func Example() {
	data, err := os.ReadFile(fixtures + "gcc5.elf")
	if err != nil {
		log.Fatal(err)
	}
	file, err := elfread.Open(bytes.NewReader(data))
	if err != nil {
		log.Fatal(err)
	}
	for symbol := range file.Symbols() {
		if symbol.Name != "_ZN4shop3taxERKNS_4CartE" {
			continue
		}
		frames, err := file.Lookup(context.Background(), symbol.Address)
		if err != nil {
			log.Fatal(err)
		}
		for _, frame := range frames[0] {
			fmt.Printf("%s at %s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	// Output:
	// shop::Cart::weigh() const at /src/shop.h:11
	// shop::tax(shop::Cart const&) at /src/tax.cpp:13
}
