package cursor

import (
	"bytes"
	"testing"
)

func TestNumbers(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	for _, tc := range []struct {
		order Order
		size  int
		want  uint64
	}{
		{Little, 2, 0x0201}, {Big, 2, 0x0102}, {Little, 3, 0x030201}, {Big, 3, 0x010203},
		{Big, 4, 0x01020304}, {Little, 8, 0x0807060504030201}, {Big, 8, 0x0102030405060708},
	} {
		c := New("test", data, tc.order)
		if got := c.Uint(tc.size); got != tc.want {
			t.Errorf("%+v: got %#x", tc, got)
		}
	}
}

func TestLEB(t *testing.T) {
	c := New("test", []byte{0xe5, 0x8e, 0x26, 0xc0, 0xbb, 0x78, 0x3f}, Little)
	if u, s, small := c.ULEB(), c.SLEB(), c.SLEB(); u != 624485 || s != -123456 || small != 63 {
		t.Errorf("got %d, %d, %d", u, s, small)
	}
}

func TestFirstErrorStays(t *testing.T) {
	c := New(".debug_x", []byte{1, 2, 3}, Little)
	c.U8()
	c.U32()
	c.MoveTo(0)
	c.Failf("later")
	if c.U8() != 0 || c.Err().Error() != ".debug_x at offset 0x1: the data ends too early" {
		t.Errorf("got %v", c.Err())
	}
}

func TestSubEndsWithItsBytes(t *testing.T) {
	c := New("test", []byte("abcdef"), Little)
	c.Skip(1)
	sub := c.Sub(2)
	if !bytes.Equal(sub.Rest(), []byte("bc")) || sub.Pos() != 1 || c.U8() != 'd' {
		t.Errorf("got %q at %d", sub.Rest(), sub.Pos())
	}
	if c.Count(1<<62, 8) != 0 || c.Err() == nil {
		t.Error("an impossible count was accepted")
	}
}
