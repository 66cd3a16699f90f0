package match

import (
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

func TestAPrintedSizeChoosesAmongNamesakes(t *testing.T) {
	file := elftest.Library("",
		elftest.Func("show", 0x1000, 0x38), elftest.Func("show", 0x1040, 0x78),
		elftest.Func("twin", 0x10c0, 0x20), elftest.Func("twin", 0x10e0, 0x20), elftest.Func("last", 0x1100, 0x10))
	m := &Module{Object: &Object{Object: object.New([]*elffile.File{file.Open(t)}, nil, source.Heap{})}}
	m.Kind = model.Kernel
	for _, c := range []struct {
		name       string
		size, want uint64
	}{
		{"show", 0x40, 0x1010}, {"show", 0x80, 0x1050}, // the printed size runs to the next symbol
		{"show", 0x60, 0}, {"twin", 0x20, 0},
	} {
		given := &model.Given{Symbol: c.name, Offset: 0x10, Size: c.size, HasOffset: true}
		if got, ok := new(PrintedEvidence).Find(m, given, model.Location{}, 0, false); got != c.want || ok != (c.want != 0) {
			t.Errorf("%s+0x10/%#x is at %#x, %v; want %#x", c.name, c.size, got, ok, c.want)
		}
	}
}
