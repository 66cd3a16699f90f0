package grammar

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParts(t *testing.T) {
	for line, want := range map[string]Frame{
		"#2  0x40117b in Cart::add (this=0x0, s=0x402010 \"a (b\") at cart.cc:12": {Index: 2, Address: 0x40117b, Name: "Cart::add", File: "cart.cc", Line: 12},
		"log: ./shop(main+0x1b) [0x40117b]":                                       {Address: 0x40117b, Name: "main", Offset: 0x1b, Module: "./shop", Lead: "log:"},
		"#1 0x55000000117b n/a (shop + 0x117b)":                                   {Index: 1, Address: 0x55000000117b, Module: "shop", ModuleOffset: 0x117b},
		"RIP: 0010:push+0x1C/0x90 [demo 0123456789ABCDEF0123]":                    {Name: "push", Offset: 0x1c, Size: 0x90, Module: "demo", BuildID: "0123456789abcdef0123", Lead: "RIP:"},
		"3: 0x40117b - <T as Trait>::call":                                        {Index: 3, Address: 0x40117b, Name: "<T as Trait>::call"},
		"0x40117b (operator<(A const&, A const&)+0x1b)":                           {Address: 0x40117b, Name: "operator<(A const&, A const&)", Offset: 0x1b},
		`pc="0x40117b" module="/opt/my shop"`:                                     {Address: 0x40117b, Module: "/opt/my shop"},
	} {
		got, ok := new(Parser).Parse(line)
		if got.Shape, got.Before = 0, ""; !ok || got != want {
			t.Errorf("%s\n got %+v\nwant %+v", line, got, want)
		}
	}
}

// spellings write an index, an address, a module and the offset in it.
var spellings = []string{
	"#%[1]d %#[2]x (%[3]s+%#[4]x)", "%[3]s(+%#[4]x) [%#[2]x]", "%[1]d: %[3]s(+%#[4]x)[%#[2]x]", "#%[1]d  %#016[2]x n/a (%[3]s + %#[4]x)",
	"%#[2]x %[3]s+%#[4]x", "[%[1]d] %#[2]x [%[3]s+%#[4]x]", "frame #%[1]d: <unknown function> + %#[4]x (%#[2]x in %[3]s)",
}

var prefixes = []string{"", "ERROR", "[worker-3]", "12:00:01 shop[77]:", "E0303 09:15:01.517 77 main.cc:40]", "<3>", "shop-1  |", "==77=="}

func TestPartsSurviveAnyPrefixAndSpelling(t *testing.T) {
	var p Parser
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.Uint64Range(0x55000_0000, 0x7efff_ffff).Draw(t, "page") << 12
		offset := rapid.Uint64Range(0x1002, 1<<28).Draw(t, "offset")
		module := rapid.StringMatching(`(/[a-z][a-z0-9_-]{0,7}){1,3}(\.so(\.[0-9])?)?`).Draw(t, "module")
		frame := fmt.Sprintf(rapid.SampledFrom(spellings).Draw(t, "spelling"), rapid.IntRange(0, 999).Draw(t, "index"), base+offset, module, offset)
		line := strings.TrimSpace(rapid.SampledFrom(prefixes).Draw(t, "prefix") + " " + frame)
		if f, ok := p.Parse(line); !ok || !f.Sure() || f.Address != base+offset || f.Module != module || f.ModuleOffset != offset || f.Name != "" {
			t.Fatalf("%s gives %+v", line, f)
		}
	})
}

func TestRegistersAreNeverSureFrames(t *testing.T) {
	var p Parser
	rapid.Check(t, func(t *rapid.T) {
		var line string
		format := rapid.SampledFrom([]string{"%s: %016x ", "%s=%#x, ", "%s %#x  ", "%s = %#016x "}).Draw(t, "format")
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"rax", "RBX", "r8", "x29", "sp", "lr", "rip"}), 1, 4).Draw(t, "names") {
			line += fmt.Sprintf(format, name, rapid.Uint64().Draw(t, "value"))
		}
		if f, _ := p.Parse(strings.TrimSpace(line)); f.Sure() {
			t.Fatalf("%s gives %+v", line, f)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, spelling := range spellings {
		f.Add(fmt.Sprintf(spelling, 1, 0x55000000117b, "/opt/shop", 0x117b))
	}
	f.Add(`{"frames":[{"pc":"0x401137","line":4}],"log":"a\n#1 0x40117b in f (s=\"(\") at a.c:3"}`)
	f.Add("shop[77]: segfault at 0 ip 0000550000001137 sp 00007ffe00000010 error 6 in shop[1137,550000001000+1000]")
	f.Add("0  lib.so!a<b>::c(int) [a.cc : 12 + 0x5]#012[<c0008018>] (a) from [<c000804c>] (b+0xc/0x24 [m])")
	f.Fuzz(func(t *testing.T, text string) {
		var p Parser
		pieces, _ := new(Splitter).Split(text)
		for _, piece := range append(pieces, Piece{Text: text}) {
			line := strings.ReplaceAll(piece.Text, "`", "")
			frame, _ := p.Parse(line)
			for _, part := range []string{frame.Name, frame.Module, frame.File, frame.Lead} {
				if !strings.Contains(line, part) {
					t.Errorf("%q is no part of %q", part, line)
				}
			}
			p.Parse(piece.Text)
			p.Row(piece.Text)
			p.Cell(piece.Text)
		}
	})
}
