package serve

import (
	"encoding/binary"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// What crosses between workers is never stored. It is coded here because reflection would take longer than the lookup.

func appendNumbers(data []byte, numbers []uint64) []byte {
	data = binary.AppendUvarint(data, uint64(len(numbers)))
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return data
}

func readNumbers(c *cursor.Cursor) []uint64 {
	numbers := make([]uint64, c.Count(c.ULEB(), 8))
	for i := range numbers {
		numbers[i] = c.U64()
	}
	return numbers
}

func encodePart(part object.Part) []byte {
	return appendNumbers(appendNumbers(appendNumbers(encodeCalls(part.Calls), part.Index.Starts), part.Index.Seen), part.Index.Claims)
}

func decodePart(data []byte) (object.Part, error) {
	c := cursor.New("another worker's answer", data, cursor.Little)
	part := object.Part{Calls: readCalls(&c), Index: dwarf.Index{Starts: readNumbers(&c), Seen: readNumbers(&c), Claims: readNumbers(&c)}}
	return part, c.Err()
}

// callSize is that of a call's six words.
const callSize = 6 * 4

// encodeCalls writes each distinct text once, and then the calls.
func encodeCalls(chains [][]model.Call) []byte {
	var texts []string
	ids, total := map[string]uint32{}, 0
	id := func(text string) uint32 { return intern.Value(ids, &texts, text) }
	words := []uint32{uint32(len(chains))}
	for _, chain := range chains {
		words, total = append(words, uint32(len(chain))), total+len(chain)
		for _, call := range chain {
			words = append(words, id(call.Symbol), id(call.Name), id(call.File), uint32(call.Line), call.Declared.Line, call.Declared.File)
		}
	}
	data := binary.AppendUvarint(nil, uint64(len(texts)))
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	data = slices.Grow(binary.AppendUvarint(data, uint64(total)), 4*len(words))
	for _, word := range words {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}

func readCalls(c *cursor.Cursor) [][]model.Call {
	texts := make([]string, c.Count(c.ULEB(), 1))
	for i := range texts {
		texts[i] = string(c.Bytes(c.ULEB()))
	}
	text := func() string {
		if id := c.U32(); int64(id) < int64(len(texts)) {
			return texts[id]
		}
		c.Failf("a text is not listed")
		return ""
	}
	calls := make([]model.Call, 0, c.Count(c.ULEB(), callSize))
	chains := make([][]model.Call, c.Count(uint64(c.U32()), 4))
	for i := range chains {
		first := len(calls)
		for range c.Count(uint64(c.U32()), callSize) {
			calls = append(calls, model.Call{
				Symbol: text(), Name: text(), File: text(), Line: int(c.U32()), Declared: model.Declaration{Line: c.U32(), File: c.U32()},
			})
		}
		if len(calls) > first {
			chains[i] = slices.Clip(calls[first:])
		}
	}
	return chains
}
