//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"os"
)

// lengthen replaces a plain, little-endian perf.data with one in which all that happened happens again, later, several times.
func lengthen(name string, times int) error {
	file, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	le := binary.LittleEndian
	attr, start, size := le.Uint64(file[24:]), le.Uint64(file[40:]), le.Uint64(file[48:])
	records, features, grown := file[start:start+size], file[start+size:], size*uint64(times-1)
	le.PutUint64(file[48:], size+grown)
	for i := range bits.OnesCount64(le.Uint64(file[72:])) {
		le.PutUint64(features[16*i:], le.Uint64(features[16*i:])+grown)
	}
	fields := le.Uint64(file[attr+24:])
	return errors.Join(os.Remove(name), create(name, func(w io.Writer) error {
		_, err := w.Write(file[:start])
		for i := 0; i < times && err == nil; i++ {
			_, err = w.Write(records)
			postpone(records, fields)
		}
		_, last := w.Write(features)
		return errors.Join(err, last)
	}))
}

// postpone moves every record by the length of the recording, given the sample_type of its events.
func postpone(records []byte, fields uint64) {
	const (
		sampleRecord, firstOfPerf = 9, 64
		beforeTime                = 1<<16 | 1<<0 | 1<<1        // in a sample: identifier, ip, tid
		afterTime                 = 1<<6 | 1<<9 | 1<<7 | 1<<16 // in other records: id, stream id, cpu, identifier
	)
	le := binary.LittleEndian
	var stamps [][]byte
	first, last := ^uint64(0), uint64(0)
	for rest := records; len(rest) > 0; {
		kind, size := le.Uint32(rest), int(le.Uint16(rest[6:]))
		at := size - 8 - 8*bits.OnesCount64(fields&afterTime)
		if kind == sampleRecord {
			at = 8 + 8*bits.OnesCount64(fields&beforeTime)
		}
		if kind < firstOfPerf && le.Uint64(rest[at:]) != 0 {
			stamps = append(stamps, rest[at:])
			first, last = min(first, le.Uint64(rest[at:])), max(last, le.Uint64(rest[at:]))
		}
		rest = rest[size:]
	}
	for _, stamp := range stamps {
		le.PutUint64(stamp, le.Uint64(stamp)+last-first+1)
	}
}
