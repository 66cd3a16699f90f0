package archive

import (
	"bytes"
	"testing"
)

func TestTheStartOfABlockIsRightOrRefused(t *testing.T) {
	sample, block := fixture(t, "sample"), fixture(t, "sample.xz")
	start := make([]byte, 1000)
	if err := DecodeBlock(t.Context(), block, start); err != nil || !bytes.HasPrefix(sample, start) {
		t.Fatal(err)
	}
	for bit := range 8 * len(block) {
		block[bit/8] ^= 1 << (bit % 8)
		if err := DecodeBlock(t.Context(), block, start); err == nil && !bytes.HasPrefix(sample, start) {
			t.Errorf("bit %d changes the content unnoticed", bit)
		}
		block[bit/8] ^= 1 << (bit % 8)
	}
}
