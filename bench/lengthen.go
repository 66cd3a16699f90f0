//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"math/bits"
	"os"
)

var le = binary.LittleEndian

// lengthen replaces a plain, little-endian perf.data with one in which all that happened happens again, later, several times.
func lengthen(name string, times int) error {
	file, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	attr, start, size := le.Uint64(file[24:]), le.Uint64(file[40:]), le.Uint64(file[48:])
	fields := le.Uint64(file[attr+24:])
	again, features := timedRecords(file[start:start+size], fields), file[start+size:]
	grown := uint64(len(again) * (times - 1))
	le.PutUint64(file[48:], size+grown)
	for i := range bits.OnesCount64(le.Uint64(file[72:])) {
		le.PutUint64(features[16*i:], le.Uint64(features[16*i:])+grown)
	}
	return errors.Join(os.Remove(name), create(name, func(w io.Writer) error {
		_, err := w.Write(file[:start+size])
		for i := 1; i < times && err == nil; i++ {
			postpone(again, fields)
			_, err = w.Write(again)
		}
		_, last := w.Write(features)
		return errors.Join(err, last)
	}))
}

// stamped yields each record with the bytes of its time, or nil for perf's own records, given the sample_type of the events.
func stamped(records []byte, fields uint64) iter.Seq2[[]byte, []byte] {
	const (
		sampleRecord, firstOfPerf = 9, 64
		beforeTime                = 1<<16 | 1<<0 | 1<<1        // in a sample: identifier, ip, tid
		afterTime                 = 1<<6 | 1<<9 | 1<<7 | 1<<16 // in other records: id, stream id, cpu, identifier
	)
	return func(yield func(record, stamp []byte) bool) {
		for rest := records; len(rest) > 0; {
			kind, size := le.Uint32(rest), int(le.Uint16(rest[6:]))
			var stamp []byte
			if kind == sampleRecord {
				stamp = rest[8+8*bits.OnesCount64(fields&beforeTime):]
			} else if kind < firstOfPerf {
				stamp = rest[size-8-8*bits.OnesCount64(fields&afterTime):]
			}
			if !yield(rest[:size], stamp) {
				return
			}
			rest = rest[size:]
		}
	}
}

// timedRecords leaves out the records of time 0, which describe how things stood before the recording.
func timedRecords(records []byte, fields uint64) (timed []byte) {
	for record, stamp := range stamped(records, fields) {
		if stamp == nil || le.Uint64(stamp) != 0 {
			timed = append(timed, record...)
		}
	}
	return timed
}

// postpone moves every record by the length of the recording.
func postpone(records []byte, fields uint64) {
	first, last := ^uint64(0), uint64(0)
	for _, stamp := range stamped(records, fields) {
		if stamp != nil {
			first, last = min(first, le.Uint64(stamp)), max(last, le.Uint64(stamp))
		}
	}
	for _, stamp := range stamped(records, fields) {
		if stamp != nil {
			le.PutUint64(stamp, le.Uint64(stamp)+last-first+1)
		}
	}
}
