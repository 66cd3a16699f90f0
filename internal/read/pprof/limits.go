package pprof

import (
	"bytes"
	"fmt"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// A profile is the one kind of recording that is loaded whole. Two bytes of it can become hundreds in the library's
// structs, so what it would take is estimated before it is parsed.
const (
	maxProfile   = 256 << 20
	maxMemory    = 2 << 30
	maxLabelText = 512 << 20
)

// What the library and the model together keep for each part of a profile, in bytes.
const (
	entryCost  = 256 // a sample, location, function or mapping
	numberCost = 24  // a sample's frame or value, a string, a comment
	lineCost   = 96
	labelCost  = 384 // with its share of a sample's three maps
)

var errTooMuch = fmt.Errorf("it would take more than %d GiB of memory, which is the limit for a pprof profile", maxMemory>>30)

// fitsInMemory estimates what parsing a profile would take.
func fitsInMemory(data []byte) bool {
	memory := budget.Budget(maxMemory)
	if samples, width, ok := legacyBinary(data); ok {
		chargeLegacyBinary(&memory, samples, width)
	} else if isProtobuf(data) {
		if len(data) > maxMemory/(labelCost/2) { // nothing costs more than a label, which takes two bytes
			chargeProtobuf(&memory, data)
		}
	} else {
		memory.Spend(int64(bytes.Count(data, []byte("\n")))*(entryCost+labelCost) + int64(bytes.Count(data, []byte("0x")))*lineCost)
	}
	return !memory.Overdrawn()
}

func chargeLegacyBinary(memory *budget.Budget, c cursor.Cursor, width int) {
	for c.Err() == nil && !memory.Overdrawn() {
		count, depth := c.Uint(width), c.Uint(width)
		if end := c; count == 0 && depth == 1 && end.Uint(width) == 0 { // the memory map follows
			memory.Spend(int64(bytes.Count(c.Bytes(uint64(c.Len())), []byte("\n"))) * entryCost)
			return
		}
		memory.Spend(entryCost + int64(c.Count(depth, width))*numberCost)
		c.Skip(depth * uint64(width))
	}
}

func chargeProtobuf(memory *budget.Budget, data []byte) {
	const sample, location, sampleLabel, locationLine = 2, 4, 3, 4
	for c := cursor.New("profile", data, cursor.Little); c.Len() > 0 && !memory.Overdrawn(); {
		field, content := nextField(&c)
		if field > lastField || messageFields>>field&1 == 0 {
			if memory.Spend(numberCost); field == comments {
				memory.Spend(numberCost * numbersIn(content))
			}
			continue
		}
		memory.Spend(entryCost)
		for entry := cursor.New("entry", content, cursor.Little); entry.Len() > 0 && (field == sample || field == location); {
			switch part, packed := nextField(&entry); {
			case field == sample && part == sampleLabel:
				memory.Spend(labelCost)
			case field == sample:
				memory.Spend(numberCost * max(1, numbersIn(packed)))
			case part == locationLine:
				memory.Spend(lineCost)
			}
		}
	}
}

// nextField returns a field's number, and its bytes unless it is a number. Damage is left for the library to report.
func nextField(c *cursor.Cursor) (field uint64, content []byte) {
	const wireFixed64, wireFixed32 = 1, 5
	tag := c.ULEB()
	switch tag & 7 {
	case wireBytes:
		content = c.Bytes(c.ULEB())
	case wireFixed64:
		c.Skip(8)
	case wireFixed32:
		c.Skip(4)
	default:
		c.ULEB()
	}
	return tag >> 3, content
}

func numbersIn(packed []byte) (count int64) {
	for _, b := range packed {
		count += int64(^b >> 7)
	}
	return count
}

// labelText counts a label's text each time that it is used: a profile refers to it by number, but exports spell it out.
func labelText(p *profile.Profile) (size int64) {
	for _, s := range p.Sample {
		for key, texts := range s.Label {
			for _, text := range texts {
				size += int64(len(key) + len(text))
			}
		}
		for key, numbers := range s.NumLabel {
			size += int64(len(key) * len(numbers))
			for _, unit := range s.NumUnit[key] {
				size += int64(len(unit))
			}
		}
	}
	return size
}

func checkNames(p *profile.Profile) error {
	var names model.TextBudget
	for _, t := range p.SampleType {
		names.Use(t.Type, t.Unit)
	}
	for _, m := range p.Mapping {
		names.Use(m.File, m.BuildID)
	}
	for _, l := range p.Location {
		if l.Mapping != nil {
			names.Use(l.Mapping.File)
		}
		for _, line := range l.Line {
			if f := line.Function; f != nil {
				names.Use(f.Name, f.SystemName, f.Filename)
			}
		}
	}
	return names.Err()
}
