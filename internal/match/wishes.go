package match

import (
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// Wishes says what is worth keeping of an archive for some modules, and how far a kernel's package must be read.
func Wishes(modules []model.Module) catalog.Wishes {
	wanted := map[string]bool{}
	for _, m := range modules {
		wanted[wishFor(m)] = true
	}
	return catalog.Wishes{
		Keep: func(f *catalog.File) bool {
			return slices.ContainsFunc(KeysOf(f), func(key string) bool { return wanted[key] })
		},
		Checklist: func() catalog.Checklist { return kernelChecklist(modules) },
	}
}

// wishFor returns the build-id or the name by which a module's files are known.
func wishFor(m model.Module) string {
	switch {
	case m.BuildID != "":
		return comparableID(m.BuildID)
	case m.Kind == model.Kernel:
		return kernelName
	case m.Kind == model.KernelModule:
		return kernelModuleName + m.KernelName()
	}
	return m.Name()
}

// kernelChecklist knows that a package with a kernel holds nothing else but its vDSOs and its modules, each once.
// Of any other package, anything may be a companion of a file that is wanted.
func kernelChecklist(modules []model.Module) catalog.Checklist {
	awaited := map[string]bool{kernelName: true}
	for _, m := range modules {
		switch m.Kind {
		case model.KernelModule:
			awaited[kernelModuleName+m.KernelName()] = true
		case model.VDSO:
			awaited[wishFor(m)] = true // without a build-id it stays awaited, since there is one for each word size
		}
	}
	return func(f *catalog.File) bool {
		for _, key := range KeysOf(f) {
			delete(awaited, key)
		}
		return len(awaited) == 0
	}
}
