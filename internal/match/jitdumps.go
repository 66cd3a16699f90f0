package match

import (
	"context"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/symbols/jit"
)

// JITDumps returns the ticket's jitdumps, for unwinding. Naming reports those that cannot be read.
func (l *Library) JITDumps(ctx context.Context) (tables []*jit.Table) {
	for _, f := range l.OfKind(catalog.JITDump) {
		if table, err := l.jitTable(ctx, f); err == nil {
			tables = append(tables, table)
		}
	}
	return tables
}
