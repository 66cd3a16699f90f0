package target

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// Memory is as much of an address space as a dump holds. It is safe for concurrent use.
type Memory struct {
	mu     sync.Mutex
	stored io.ReaderAt
	word   [8]byte
}

// NewMemory returns the memory behind a reader whose offsets are addresses, so that those in the kernel's half are negative.
func NewMemory(stored io.ReaderAt) *Memory { return &Memory{stored: stored} }

// ReadAt implements io.ReaderAt. It reads as far as the first byte that the dump lacks.
func (m *Memory) ReadAt(buffer []byte, address int64) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stored.ReadAt(buffer, address)
}

// Read fills a buffer, and reports whether the dump holds all of it.
func (m *Memory) Read(buffer []byte, address uint64) bool {
	n, _ := m.ReadAt(buffer, int64(address))
	return n == len(buffer)
}

// Load reads a little-endian number of up to 8 bytes.
func (m *Memory) Load(address uint64, size int) (uint64, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.word = [8]byte{}
	if n, _ := m.stored.ReadAt(m.word[:size], int64(address)); n < size {
		return 0, false
	}
	return binary.LittleEndian.Uint64(m.word[:]), true
}

// Text reads a string up to its NUL, the limit on its size, or the first byte that the dump lacks.
func (m *Memory) Text(address uint64, limit int) string {
	buffer := make([]byte, limit)
	n, _ := m.ReadAt(buffer, int64(address))
	return cursor.StringAt(buffer[:n], 0)
}
