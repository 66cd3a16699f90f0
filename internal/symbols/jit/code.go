package jit

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// A piece is one function of a jitdump as a code.Image. Its addresses are the process's.
type piece struct {
	table *Table
	code  int
}

// Code returns the machine code around one of the table's own addresses, and the address that it had in the process.
// It returns nil for a perf map, and where the time does not say which of several pieces of code was meant.
func (t *Table) Code(address uint64) (code.Image, uint64) {
	p := piece{t, int(address >> offsetBits)}
	if p.load().stored == 0 || p.code&withoutLines != 0 {
		return nil, 0
	}
	return p, p.load().start + address&(1<<offsetBits-1)
}

func (p piece) load() *load { return &p.table.loads[p.code/2] }

func (p piece) Arch() code.Arch { return code.ForMachine(p.table.machine) }

func (p piece) FunctionAt(address uint64) (code.Function, bool) {
	l := p.load()
	return code.Function{Symbol: l.name, Start: l.start, Size: l.end - l.start}, l.start <= address && address < l.end
}

func (p piece) ReadAt(address uint64, n int) []byte {
	l := p.load()
	if address < l.start || address >= l.end || uint64(n) > l.end-address {
		return nil
	}
	bytes, _ := source.Read(p.table.file, l.stored+address-l.start, uint64(n)) // unreadable bytes are absent ones
	return bytes
}

func (p piece) Lookup(_ context.Context, addresses []uint64) ([][]model.Call, error) {
	calls := make([][]model.Call, len(addresses))
	for i, address := range addresses {
		calls[i] = []model.Call{p.table.Call(p.code, address)}
	}
	return calls, nil
}

func (p piece) References(instructions []code.Instruction) []code.Reference {
	references, own := make([]code.Reference, len(instructions)), p.load()
	for n, i := range instructions {
		if !i.Direct {
			continue
		}
		if own.moved && (i.Target < own.start || i.Target >= own.end) { // the bytes are those from before the move
			references[n].Unlinked = true
		} else if found, ok := p.table.At(i.Target, own.time); ok {
			target := &p.table.loads[found/2]
			references[n] = code.Reference{Symbol: target.name, Offset: int64(i.Target - target.start)}
		}
	}
	return references
}
