// Package symbols says what all sources of names have in common. The packages below it read them.
package symbols

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
)

// A Table names the code of one module. ELF files, kernel symbol lists and JIT tables are all Tables.
type Table interface {
	// Lookup takes the table's own addresses, sorted and distinct. For each it returns the inlined calls there,
	// innermost first, and then the function that holds them; or nil if the address has no name.
	Lookup(ctx context.Context, addresses []uint64) ([][]model.Call, error)
}
