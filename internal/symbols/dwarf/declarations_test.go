package dwarf

import (
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

func TestDeclarationsTellStaticNamesakesApart(t *testing.T) {
	s := load(t, "twins.bin")
	found, err := New(s, s).Lookup(t.Context(), s.addresses())
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]map[model.Declaration]bool{"init": {}, "shared": {}, "net": {}, "disk": {}, "": {}}
	for _, calls := range found {
		for _, call := range calls {
			declared[call.Symbol][call.Declared] = true
		}
	}
	if len(declared["init"]) != 2 || len(declared["shared"]) != 1 {
		t.Errorf("got %v", declared)
	}
}
