package match

import (
	"context"
	"path"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// PrepareKernel indexes the kernel's symbols while a recording is still being read. Naming finds them in the cache,
// and reports any failure. Files that must first be unpacked are left until they are known to be needed.
func (l *Library) PrepareKernel(ctx context.Context, manyAddresses bool) {
	isPacked := func(f *catalog.File) bool { return f.Parent != nil || f.Base != path.Base(f.Name) }
	images := slices.DeleteFunc(slices.Clone(l.OfKind(catalog.ELF)), func(f *catalog.File) bool { return !f.ELF.Kernel })
	if len(images) == 1 && !isPacked(images[0]) {
		if o, err := l.Object(ctx, images); err == nil {
			o.Prepare(ctx, manyAddresses)
		}
	}
	if lists := l.OfKind(catalog.KernelSymbols); len(lists) == 1 && !isPacked(lists[0]) {
		if list, err := l.SymbolList(ctx, lists[0]); err == nil {
			list.Prepare()
		}
	}
}
