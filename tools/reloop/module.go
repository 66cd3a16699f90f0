package main

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

const (
	header        = "\x00asm\x01\x00\x00\x00"
	customSection = 0
	codeSection   = 10
	dataSection   = 11
	nameSection   = "\x04name"
)

type module struct {
	sections []section
	bodies   [][]byte
	names    map[uint64]string // by function index
	imported uint64            // how many functions come before the first body
}

type section struct {
	kind    byte
	content []byte
}

func (s section) holdsNames() bool {
	return s.kind == customSection && bytes.HasPrefix(s.content, []byte(nameSection))
}

func readModule(data []byte) (*module, error) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	if !ok {
		return nil, errors.New("it is not WebAssembly")
	}
	m := &module{names: map[uint64]string{}}
	c := cursor.New("module", rest, cursor.Little)
	for c.Len() > 0 {
		s := section{c.U8(), c.Bytes(c.ULEB())}
		if s.kind == dataSection {
			var err error
			if s.content, err = joinSegments(s.content); err != nil {
				return nil, err
			}
		}
		m.sections = append(m.sections, s)
		content := cursor.New("section", s.content, cursor.Little)
		switch {
		case s.kind == codeSection:
			for range content.Count(content.ULEB(), 1) {
				m.bodies = append(m.bodies, content.Bytes(content.ULEB()))
			}
		case s.holdsNames():
			content.Skip(uint64(len(nameSection)) + 1) // Go writes one subsection, for functions
			content.ULEB()
			for range content.Count(content.ULEB(), 2) {
				index := content.ULEB()
				m.names[index] = string(content.Bytes(content.ULEB()))
				m.imported = index + 1 - uint64(len(m.bodies)) // the last body is named last
			}
		}
		if content.Err() != nil {
			return nil, content.Err()
		}
	}
	if c.Err() == nil && len(m.names) == 0 {
		return nil, errors.New("it has no function names: link it without -s")
	}
	return m, c.Err()
}

func (m *module) encode(keepNames bool) []byte {
	out := []byte(header)
	for _, s := range m.sections {
		if s.kind == codeSection {
			s.content = binary.AppendUvarint(nil, uint64(len(m.bodies)))
			for _, body := range m.bodies {
				s.content = appendSized(s.content, body)
			}
		}
		if keepNames || !s.holdsNames() {
			out = appendSized(append(out, s.kind), s.content)
		}
	}
	return out
}

func appendSized(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}
