package listing

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
	"github.com/symdrop/symdrop/internal/view"
)

// A Row is one instruction of a listing.
type Row struct {
	code.Instruction
	view.PlaceWeight
	Calls     []model.Call // innermost first; none without a name
	Reference code.Reference
}

// Rows decodes a body.
func (b *Body) Rows(ctx context.Context) ([]Row, error) {
	bytes := b.image.ReadAt(b.Start, int(b.Size))
	if len(bytes) == 0 {
		return nil, unavailable("the file does not hold all of this function")
	}
	instructions := b.decode(ctx, bytes)
	addresses := make([]uint64, len(instructions))
	for n, i := range instructions {
		addresses[n] = i.Address
	}
	calls, err := b.image.Lookup(ctx, addresses)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(instructions))
	for n, reference := range b.image.References(instructions) {
		rows[n] = Row{Instruction: instructions[n], Calls: calls[n], Reference: reference}
	}
	for _, h := range b.hits {
		rows[RowAt(rows, h.address)].Add(h.PlaceWeight)
	}
	return rows, nil
}

// RowAt returns the index of the row that holds an address of its function.
func RowAt(rows []Row, address uint64) int {
	return max(sort.Search(len(rows), func(n int) bool { return rows[n].Address > address })-1, 0)
}

// RowOf returns the index of the row that holds one of the body's places.
func (b *Body) RowOf(rows []Row, place model.LocationID) int {
	return RowAt(rows, b.hits[slices.IndexFunc(b.hits, func(h hit) bool { return h.place == place })].address)
}

// Arch returns the body's instruction set.
func (b *Body) Arch() code.Arch { return b.image.Arch() }

// maxBytesInRow is how many bytes that do not decode share a row.
const maxBytesInRow = 8

// decode goes through a function in order. After bytes that do not decode, it goes on at the next known boundary:
// the target of a jump, a sampled address, or the start of a source line.
func (b *Body) decode(ctx context.Context, bytes []byte) (instructions []code.Instruction) {
	const sampled, target = 1, 2
	known := make([]uint8, len(bytes)+1)
	for _, h := range b.hits {
		if h.isReturn {
			h.address++
		}
		known[min(h.address-b.Start, b.Size)] = sampled
	}
	var lineStarts []bool
	lost := false
	for at := 0; at < len(bytes); {
		i := b.image.Arch().Decode(bytes[at:], b.Start+uint64(at))
		// A jump into an instruction shows that this is data, unless it only skips a lock prefix.
		overruns := i.Size() > 1 && slices.Contains(known[at+1:at+i.Size()], target) && bytes[at] != code.LockPrefix
		if lost || i.Kind == code.Invalid || overruns {
			if lineStarts == nil {
				lineStarts = b.lineStarts(ctx)
			}
			end := at + 1
			for end < len(bytes) && end < at+maxBytesInRow && known[end] == 0 && !lineStarts[end] {
				end++
			}
			i, lost = code.Undecoded(bytes[at:end], i.Address), known[end] == 0 && !lineStarts[end]
		}
		if i.Direct && i.Target-b.Start < b.Size {
			known[i.Target-b.Start] = target
		}
		instructions, at = append(instructions, i), at+i.Size()
	}
	return instructions
}

// lineStarts says of each byte of the body, and of its end, whether a source line starts there.
func (b *Body) lineStarts(ctx context.Context) []bool {
	addresses, starts := make([]uint64, b.Size), make([]bool, b.Size+1)
	for n := range addresses {
		addresses[n] = b.Start + uint64(n)
	}
	calls, _ := b.image.Lookup(ctx, addresses) // Rows sees that it was cancelled
	for n := 1; n < len(calls); n++ {
		starts[n] = len(calls[n]) > 0 && len(calls[n-1]) > 0 && calls[n][0].Line != calls[n-1][0].Line
	}
	return starts
}

// Spell returns a row's instruction, and apart from it the name of what it refers to: "<main+0x1c>".
// Names are short and readable, and a jump within the function has only its offset.
func (b *Body) Spell(r *Row, syntax code.Syntax) (text, reference string) {
	text = r.Text(syntax)
	if r.Direct && r.Reference.Unlinked {
		text = text[:strings.LastIndexByte(text, ' ')] // the placeholder would mislead
	} else if r.Direct && r.Target-b.Start < b.Size && r.Target != b.Start {
		return text, fmt.Sprintf("<+%#x>", r.Target-b.Start)
	}
	return text, r.reference(demangle.Short)
}

// Objdump returns a row's instruction as objdump has it, with the symbol that it refers to.
func (r *Row) Objdump(syntax code.Syntax) string {
	return strings.TrimSpace(r.Text(syntax) + " " + r.reference(func(symbol string) string { return symbol }))
}

func (r *Row) reference(name func(symbol string) string) (text string) {
	if to := r.Reference; to.Offset != 0 {
		text = fmt.Sprintf("<%s%+#x>", name(to.Symbol), to.Offset)
	} else if to.Symbol != "" {
		text = "<" + name(to.Symbol) + ">"
	}
	if r.Data != 0 && !r.Reference.Unlinked {
		text = strings.TrimSpace(fmt.Sprintf("# %x %s", r.Data, text))
	}
	return text
}

// CallOf returns the innermost of a row's calls that is of a function, or nil.
func (r *Row) CallOf(function model.Function) *model.Call {
	for n := range r.Calls {
		if r.Calls[n].Symbol == function.Symbol {
			return &r.Calls[n]
		}
	}
	return nil
}

// Position returns a row's source line, and the short name of the inlined function that it is in, if any.
func (r *Row) Position() (file string, line int32, inlined string) {
	if len(r.Calls) == 0 {
		return "", 0, ""
	}
	call := r.Calls[0]
	if len(r.Calls) > 1 {
		if inlined = demangle.Short(call.Symbol); inlined == call.Symbol && call.Name != "" {
			inlined = view.ShortName(&model.Function{Symbol: call.Symbol, Name: call.Name})
		}
	}
	return call.File, int32(call.Line), inlined
}
