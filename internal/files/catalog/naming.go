package catalog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/unpack"
	"github.com/symdrop/symdrop/internal/finding"
)

// admit names the inputs that are not in the catalog yet. A name that is taken by other content gets the next free
// number. A folder is numbered as a whole, so that the files of two recordings that are folders never mix.
func (c *Catalog) admit(ctx context.Context, inputs []Input) ([]*drop, error) {
	compare := comparer{ctx: ctx}
	drops := make([]*drop, len(inputs))
	for i, input := range inputs {
		c.lastID++
		drops[i] = &drop{id: c.lastID, given: input.Name, data: input.Data}
		drops[i].ticket.Store(int64(input.Ticket))
	}
	order := func(a, b *drop) int {
		if a.given != b.given {
			return strings.Compare(a.given, b.given)
		}
		return compare.contents(a, b)
	}
	slices.SortFunc(drops, order)
	drops = slices.CompactFunc(drops, func(a, b *drop) bool { return order(a, b) == 0 })

	namesakes := map[string][]*drop{}
	c.mu.Lock()
	for _, d := range drops {
		namesakes[d.given] = slices.Clip(c.byGiven[d.given])
	}
	c.mu.Unlock()

	var admitted []*drop
	for _, batch := range batches(drops) {
		number, present := compare.number(batch, namesakes)
		for _, d := range batch {
			if !present[d.given] {
				top, rest := splitTop(d.given)
				d.number, d.name = number, numbered(top, number)+rest
				d.whole = c.cache.Add(d.name, d.data)
				namesakes[d.given] = append(namesakes[d.given], d)
				admitted = append(admitted, d)
			}
		}
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
	}
	return admitted, nil
}

// batches groups sorted drops by their top folder, such that no name is twice in a group.
func batches(drops []*drop) (groups [][]*drop) {
	type key struct {
		top    string
		repeat int
	}
	index := map[key]int{}
	repeat := 0
	for i, d := range drops {
		if repeat++; i == 0 || drops[i-1].given != d.given {
			repeat = 0
		}
		top, _ := splitTop(d.given)
		at, ok := index[key{top, repeat}]
		if !ok {
			at, index[key{top, repeat}] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], d)
	}
	return groups
}

func splitTop(name string) (top, rest string) {
	lead := len(name) - len(strings.TrimLeft(name, "/"))
	if i := strings.IndexByte(name[lead:], '/'); i >= 0 {
		return name[:lead+i], name[lead+i:]
	}
	return name, ""
}

func numbered(name string, number int) string {
	if number == 1 {
		return name
	}
	return fmt.Sprintf("%s (%d)", name, number)
}

// A comparer reads files only when their names and sizes are equal.
type comparer struct {
	ctx  context.Context
	a, b []byte
}

// number chooses a number under which none of a batch's names has other content, and says which are there already.
func (c *comparer) number(batch []*drop, namesakes map[string][]*drop) (int, map[string]bool) {
	var taken []bool
	same := map[int]map[string]bool{}
	for _, d := range batch {
		for _, other := range namesakes[d.given] {
			for len(taken) <= other.number {
				taken = append(taken, false)
			}
			if c.contents(d, other) != 0 {
				taken[other.number] = true
				continue
			}
			if same[other.number] == nil {
				same[other.number] = map[string]bool{}
			}
			same[other.number][d.given] = true
		}
	}
	best := 1
	for best < len(taken) && taken[best] {
		best++
	}
	for number := best + 1; number < len(taken); number++ {
		if !taken[number] && len(same[number]) > len(same[best]) {
			best = number
		}
	}
	return best, same[best]
}

// contents orders files by their tickets and bytes. One that cannot be read differs from every other.
func (c *comparer) contents(a, b *drop) int {
	size := a.data.Size()
	if order := cmp.Or(cmp.Compare(a.ticket.Load(), b.ticket.Load()), cmp.Compare(size, b.data.Size())); order != 0 {
		return order
	}
	if order := cmp.Compare(a.headSum(), b.headSum()); order != 0 {
		return order
	}
	if reflect.ValueOf(a.data).Comparable() && a.data == b.data {
		return 0
	}
	const piece = 4 * mib
	for offset := int64(0); offset < size; offset += piece {
		n := int(min(piece, size-offset))
		c.a, c.b = slices.Grow(c.a[:0], n)[:n], slices.Grow(c.b[:0], n)[:n]
		if task.Report(c.ctx, task.Step{Action: finding.Comparing, File: a.given}, offset, size) != nil ||
			source.Fill(a.data, c.a, offset) != nil || source.Fill(b.data, c.b, offset) != nil {
			return 1
		}
		if order := bytes.Compare(c.a, c.b); order != 0 {
			return order
		}
	}
	return 0
}

// headSum tells most namesakes of one size apart with one read each, however many there are.
func (d *drop) headSum() uint32 {
	if !d.summed {
		head, _ := source.Read(d.data, 0, uint64(min(d.data.Size(), unpack.HeadBlock))) // a failure shows when it is scanned
		d.sum, d.summed = crc32.ChecksumIEEE(head), true
	}
	return d.sum
}
