package lzma2

import "encoding/binary"

// A probability is the chance, in 2048ths, that the next bit in its context is 0.
type probability = uint16

// Each table's size is a power of two, so that a mask can stand in for a bounds check.
type model struct {
	isMatch, isLongRepeat                     [16 * 16]probability // by state and position
	isRepeat, isRepeat0, isRepeat1, isRepeat2 [16]probability      // by state
	slots                                     [4][64]probability   // by length
	near                                      [256]probability     // low bits: of distances below 128, then of the others
	lengths                                   [2]lengthModel       // of new matches, and of repeated ones
	literals                                  [16][1024]probability
}

// farBits is where in model.near the tree for the last four bits of far distances is.
const farBits = 128

type lengthModel struct {
	choice [2]probability
	trees  [512]probability // for each position one of 3 bits for short lengths, one for middling; at 256, one of 8 bits
}

var initialModel = func() (m model) {
	tables := [][]probability{m.isMatch[:], m.isLongRepeat[:], m.isRepeat[:], m.isRepeat0[:], m.isRepeat1[:], m.isRepeat2[:], m.near[:]}
	for i := range m.slots {
		tables = append(tables, m.slots[i][:])
	}
	for i := range m.lengths {
		tables = append(tables, m.lengths[i].choice[:], m.lengths[i].trees[:])
	}
	for i := range m.literals {
		tables = append(tables, m.literals[i][:])
	}
	for _, table := range tables {
		for i := range table {
			table[i] = 1024
		}
	}
	return m
}()

// States below firstMatchState follow a literal.
const firstMatchState = 7

var stateAfterLiteral = [16]uint8{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5}

// A coder is the range decoder. It is passed by value, to methods small enough to be inlined, so that it stays in
// registers. Its numbers have 32 bits, but wasm would spend an instruction on narrowing each result.
type coder struct{ span, code, next uint64 }

// fill comes before each bit. Past the input's end it reads stale bytes, which decode detects afterwards.
func (c coder) fill(in *[maxPacked]byte) coder {
	if c.span < 1<<24 {
		return coder{c.span << 8, c.code<<8 | uint64(in[c.next%maxPacked]), c.next + 1}
	}
	return c
}

// bit decodes without branching, since these bits are the very ones that cannot be predicted.
func (c coder) bit(p *probability) (coder, uint64) {
	chance := uint64(*p)
	bound := c.span >> 11 * chance
	one := uint64(int64(bound-c.code-1) >> 63)
	*p = probability(chance - (chance-2017&^one)>>5)
	return coder{bound + (c.span-2*bound)&one, c.code - bound&one, c.next}, one & 1
}

// evenBit decodes a bit that has no model.
func (c coder) evenBit() (coder, uint64) {
	half := c.span >> 1
	one := uint64(int64(half-c.code-1) >> 63)
	return coder{half, c.code - half&one, c.next}, one & 1
}

// decode extends the window to size from the first n bytes of d.packed. It returns how far it came with bytes that
// were really there, and whether the chunk ended as it should. It is one function because calls are what is slow.
func (d *Decoder) decode(n, size int) (end int, whole bool) {
	in, m := &d.packed, &d.model
	out, at := d.window[:size], len(d.window)
	c := coder{span: 1<<32 - 1, code: uint64(binary.BigEndian.Uint32(in[1:])), next: 5}
	state, distance := d.state, d.distances[0]
	positionMask, literalMask := uint64(1)<<d.pb-1, uint64(1)<<d.lp-1
	floor := max(d.origin, 0)
	var bit uint64

	for end = at; c.next <= uint64(n); {
		if end = at; at == size {
			c = c.fill(in)
			d.state, d.distances[0] = state, distance
			return end, c.next == uint64(n) && c.code == 0
		}
		position := uint64(at - d.origin)
		context := (state<<4 | position&positionMask) % 256

		if c, bit = c.fill(in).bit(&m.isMatch[context]); bit == 0 {
			var previous uint64
			if at > floor {
				previous = uint64(out[at-1])
			}
			table := &m.literals[((position&literalMask<<8|previous)<<(d.lc%16)>>8)%16]
			symbol := uint64(1)
			if state < firstMatchState {
				for symbol < 256 {
					c, bit = c.fill(in).bit(&table[symbol])
					symbol = symbol<<1 | bit
				}
			} else {
				// While the bits agree with the byte that the last match would give, that byte's next bit is context.
				expected, agree := uint64(out[at-int(distance)-1]), uint64(256)
				for symbol < 256 {
					expected <<= 1
					c, bit = c.fill(in).bit(&table[(agree+expected&agree+symbol)%1024])
					symbol = symbol<<1 | bit
					agree &^= expected ^ bit<<8
				}
			}
			out[at] = byte(symbol)
			at++
			state = uint64(stateAfterLiteral[state%16])
			continue
		}

		var repeat uint64
		afterMatch := (firstMatchState - 1 - state) >> 63
		if c, repeat = c.fill(in).bit(&m.isRepeat[state%16]); repeat == 0 {
			d.distances[3], d.distances[2], d.distances[1] = d.distances[2], d.distances[1], distance
		} else if c, bit = c.fill(in).bit(&m.isRepeat0[state%16]); bit != 0 {
			older := d.distances[1]
			if c, bit = c.fill(in).bit(&m.isRepeat1[state%16]); bit != 0 {
				older = d.distances[2]
				if c, bit = c.fill(in).bit(&m.isRepeat2[state%16]); bit != 0 {
					older, d.distances[3] = d.distances[3], older
				}
				d.distances[2] = d.distances[1]
			}
			d.distances[1], distance = distance, older
		} else if c, bit = c.fill(in).bit(&m.isLongRepeat[context]); bit == 0 {
			if distance >= uint64(at-floor) {
				return end, false
			}
			out[at] = out[at-int(distance)-1]
			at++
			state = 9 + 2*afterMatch
			continue
		}
		state = 7 + repeat + 3*afterMatch

		lengths := &m.lengths[repeat%2]
		tree, leaves, length := context%16<<4, uint64(8), uint64(2)
		if c, bit = c.fill(in).bit(&lengths.choice[0]); bit != 0 {
			tree, length = tree+8, 10
			if c, bit = c.fill(in).bit(&lengths.choice[1]); bit != 0 {
				tree, leaves, length = 256, 256, 18
			}
		}
		symbol := uint64(1)
		for symbol < leaves {
			c, bit = c.fill(in).bit(&lengths.trees[(tree+symbol)%512])
			symbol = symbol<<1 | bit
		}
		length += symbol - leaves

		if repeat == 0 {
			slots, slot := &m.slots[min(length-2, 3)], uint64(1)
			for slot < 64 {
				c, bit = c.fill(in).bit(&slots[slot])
				slot = slot<<1 | bit
			}
			if distance = slot - 64; distance >= 4 {
				slot, bits := distance, distance>>1-1
				if distance = 2 | slot&1; slot < 14 {
					tree = distance<<(bits%64) - slot
				} else {
					for ; bits > 4; bits-- {
						c, bit = c.fill(in).evenBit()
						distance = distance<<1 | bit
					}
					tree = farBits
				}
				top := uint64(1) << (bits % 64)
				distance *= top
				for symbol, weight := uint64(1), uint64(1); weight < top; weight <<= 1 {
					c, bit = c.fill(in).bit(&m.near[(tree+symbol)%256])
					symbol = symbol<<1 | bit
					distance |= weight & -bit
				}
			}
		}

		if distance >= uint64(min(at-floor, d.dictionary)) || length > uint64(size-at) {
			return end, false
		}
		from, stop := at-int(distance)-1, at+int(length)
		if distance >= 7 && stop+8 <= size {
			for ; at < stop; at, from = at+8, from+8 {
				binary.LittleEndian.PutUint64(out[at:at+8:size], binary.LittleEndian.Uint64(out[from:from+8:size]))
			}
			at = stop
			continue
		}
		for ; at < stop; at, from = at+1, from+1 {
			out[at] = out[from]
		}
	}
	return end, false
}
