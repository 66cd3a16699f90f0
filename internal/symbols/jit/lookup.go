package jit

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
)

// offsetBits is the low part of a table's own address, which is the offset in a piece of code. The rest is the code.
const offsetBits = 36

// Address returns the table's own address for a process's address within code that At or Only returned.
// Unlike the process's, it is never reused.
func (t *Table) Address(code int, address uint64) uint64 {
	return uint64(code)<<offsetBits | min(address-t.loads[code/2].start, 1<<offsetBits-1)
}

// Lookup names the table's own addresses.
func (t *Table) Lookup(_ context.Context, addresses []uint64) ([][]model.Call, error) {
	calls := make([][]model.Call, len(addresses))
	for i, address := range addresses {
		code := int(address >> offsetBits)
		calls[i] = []model.Call{t.Call(code, t.loads[code/2].start+address&(1<<offsetBits-1))}
	}
	return calls, nil
}
