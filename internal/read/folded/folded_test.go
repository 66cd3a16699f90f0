package folded

import (
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

const example = `Sampling at 49 Hertz for 10
# a comment;with 1
shop;main;Cart::add(int, long);write;vfs_write_[k] 12
shop;main;0xffffffff81000010 2.6

shop 1
cut off;half way
`

func TestRead(t *testing.T) {
	for _, text := range []string{example, "> " + strings.ReplaceAll(example, "\n", " \r\n> ")} {
		r, err := Read(t.Context(), read.Input{Data: strings.NewReader(text)})
		if err != nil || r.Validate() != nil || Explains([]byte(text)) == 0 {
			t.Fatal("not read:", err)
		}
		want := []string{"vfs_write write Cart::add(int, long) main shop", "0xffffffff81000010 main shop", "shop"}
		if got := modeltest.Stacks(r); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if r.Samples.At(0).Weight != 12 || r.Samples.At(1).Weight != 3 || r.Locations[4].Flags&model.InKernel == 0 || len(r.Locations) != 6 {
			t.Errorf("got %+v and %+v", r.Samples, r.Locations)
		}
		if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0].String(), "1, from line 7") {
			t.Errorf("got %q", r.Warnings)
		}
	}
}

func TestOtherTextIsNotFolded(t *testing.T) {
	for _, text := range []string{
		"nr_free_pages 100\nnr_dirty 3\n", "1;shop;price 3\n2;shop;price 4\n", "x = 1; // step 1\ny = 2; // step 2\n",
		"4,12,504517915,-;usb port 1\n4,13,504517916,-;usb port 2\n",
	} {
		if Explains([]byte(text)) > 0 {
			t.Errorf("%q is taken for folded stacks", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, text string) {
		Explains([]byte(text))
		_, _ = readtest.Files{}.Try(t, Read, []byte(text)) // it may be refused, but what is read must be valid
	})
}
