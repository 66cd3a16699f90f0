package kdump

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// maxSymbol is the kernel's KSYM_NAME_LEN.
const maxSymbol = 512

// readKallsyms decodes the kernel's own compressed symbol table, which VMCOREINFO points to from Linux 6.0.
// It returns nil unless the result agrees with VMCOREINFO on where _stext is.
func (k *kernel) readKallsyms() *procfs.SymbolList {
	count := k.number(k.info.symbol("kallsyms_num_syms"), 4)
	offsets := k.bytes(k.info.symbol("kallsyms_offsets"), 4*count)
	names := k.readSymbolNames(len(offsets) / 4)
	base := k.number(k.info.symbol("kallsyms_relative_base"), 8)

	// On x86-64 before Linux 6.15, a positive offset is a per-CPU variable's own value, and others count down from the base.
	plain := func(offset uint32) uint64 { return base + uint64(offset) }
	perCPU := func(offset uint32) uint64 {
		if int32(offset) >= 0 {
			return uint64(offset)
		}
		return base + uint64(^offset)
	}
	var address func(uint32) uint64
	for i, name := range names {
		for _, candidate := range []func(uint32) uint64{plain, perCPU} {
			if len(name) > 1 && name[1:] == "_stext" && candidate(cursor.Little.Uint32(offsets[4*i:])) == k.info.symbol("_stext") {
				address = candidate
			}
		}
	}
	if address == nil {
		return nil
	}

	var text []byte // as /proc/kallsyms would show it
	for i, name := range names {
		if len(name) > 1 {
			text = fmt.Appendf(text, "%016x %c %s\n", address(cursor.Little.Uint32(offsets[4*i:])), name[0], name[1:])
		}
	}
	list, err := procfs.ReadSymbols(k.ctx, bytes.NewReader(text))
	if err != nil {
		return nil
	}
	return list
}

// readSymbolNames returns each symbol's type letter and name, which are stored as a length and that many tokens.
func (k *kernel) readSymbolNames(count int) []string {
	var tokens [256]string
	for i := range tokens {
		offset := k.number(k.info.symbol("kallsyms_token_index")+2*uint64(i), 2)
		tokens[i] = k.memory.Text(k.info.symbol("kallsyms_token_table")+offset, maxSymbol)
	}
	in := bufio.NewReader(&memoryStream{k, k.info.symbol("kallsyms_names")})
	var names []string
	var packed, name [maxSymbol]byte
	for i := range count {
		length, err := binary.ReadUvarint(in)
		if err != nil || length > maxSymbol || i%4096 == 0 && task.Check(k.ctx) != nil {
			return nil
		}
		if _, err := io.ReadFull(in, packed[:length]); err != nil {
			return nil
		}
		n := 0
		for _, token := range packed[:length] {
			n += copy(name[n:], tokens[token])
		}
		if !k.allowance.Spend(int64(n) + 32) {
			return nil
		}
		names = append(names, string(name[:n]))
	}
	return names
}

// A memoryStream reads on from an address until the dump has no more.
type memoryStream struct {
	k       *kernel
	address uint64
}

func (s *memoryStream) Read(p []byte) (int, error) {
	n, err := s.k.memory.ReadAt(p, int64(s.address))
	s.address += uint64(n)
	return n, err
}
