package code

import (
	"os"
	"strings"
	"testing"
)

func TestAgreesWithObjdump(t *testing.T) {
	for _, c := range []struct {
		file   string
		arch   Arch
		syntax Syntax
	}{{"att.txt", AMD64, ATT}, {"intel.txt", AMD64, Intel}, {"arm64.txt", ARM64, ATT}} {
		listing, err := os.ReadFile("testdata/" + c.file)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range parseListing(listing)[0] {
			got := c.arch.Decode(append(want.bytes, 0x90, 0x90), want.address)
			if text := got.Text(c.syntax); text != want.text || got.Size() != len(want.bytes) {
				t.Errorf("%s: % x is %q of %d bytes, want %q", c.file, want.bytes, text, got.Size(), want.text)
			}
			mnemonic, _, _ := strings.Cut(want.text, " ")
			isCall := mnemonic == "call" || mnemonic == "bl" || mnemonic == "blr"
			if (got.Kind == Call) != isCall || c.arch.EndsWithCall(want.bytes) != isCall {
				t.Errorf("%s: %s is of kind %d, and ends with a call: %t", c.file, want.text, got.Kind, !isCall)
			}
		}
	}
}

func TestTargets(t *testing.T) {
	for _, c := range []struct {
		arch         Arch
		code         string
		kind         Kind
		target, data uint64
	}{
		{AMD64, "\xe8\xfb\xfe\xff\xff", Call, 0xf00, 0},
		{AMD64, "\x75\x10", Branch, 0x1012, 0},
		{AMD64, "\xff\x25\x10\x00\x00\x00", Jump, 0, 0x1016},
		{AMD64, "\xc5\xfd\x6f\x05\x10\x00\x00\x00", Plain, 0, 0x1018},
		{AMD64, "\x62\xf5\x74\x48\x58\xd3", Unnamed, 0, 0}, // vaddph, and not vaddps
		{AMD64, "\xe8\x00", Invalid, 0, 0},
		{ARM64, "\xff\xff\xff\x97", Call, 0xffc, 0},
		{ARM64, "\xe0\x02\x20\x37", Branch, 0x105c, 0},
		{ARM64, "\x63\x00\x00\x10", Plain, 0, 0x100c},
		{ARM64, "\x1f\x09\x3f\xd6", Call, 0, 0}, // blraaz x8
		{Unsupported, "\xc3", Invalid, 0, 0},
	} {
		if i := c.arch.Decode([]byte(c.code), 0x1000); i.Kind != c.kind || i.Target != c.target || i.Direct != (c.target != 0) || i.Data != c.data {
			t.Errorf("% x: %+v", c.code, i)
		}
	}
}

func TestBoundaries(t *testing.T) {
	for _, c := range []struct{ about, code, want string }{
		{"plain", "\x55\x48\x89\xe5\xc3", "YYNNY"},
		{"a jump over a lock prefix", "\x74\x01\xf0\x0f\xb1\x17\xc3", "YNYYNNY"},
		{"bytes that do not decode", "\x55\x06\x90", "Y??"},
		{"a table after a return", "\x55\xc3\x90\x06\x90", "YY???"},
		{"data that a jump skips", "\xeb\x01\xb8\x90\x90\x90\x90\xc3", "YN??????"},
		{"vaddph 0x40(%rsp),%zmm1,%zmm2, which x86asm lacks", "\x62\xf5\x74\x48\x58\x54\x24\x01\xc3", "YNNNNNNNY"},
		{"a cut end", "\x55\x48\x89", "Y??"},
	} {
		boundaries, got := AMD64.Boundaries([]byte(c.code)), ""
		for offset := range len(c.code) {
			got += map[Answer]string{Yes: "Y", No: "N", Unknown: "?"}[boundaries.StartsAt(uint64(offset))]
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", c.about, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf2\x7d\x4b\x92\x54\x20\x02\x66\x48\x0f\x38\xf6\x06\x74\x01\xf0\xff\xd0\xc3"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []Arch{AMD64, ARM64} {
			arch.Boundaries(code)
			arch.EndsWithCall(code)
			for at := range code {
				if i := arch.Decode(code[at:], 0); i.Size() == 0 || i.Text(ATT) == "" || i.Text(Intel) == "" {
					t.Fatalf("% x: %+v", code[at:], i)
				}
			}
		}
	})
}
