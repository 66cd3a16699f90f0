package view

import (
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// ShortName drops parameters, template arguments, hashes and anonymous namespaces.
func ShortName(f *model.Function) string {
	return strings.ReplaceAll(withoutArguments(f), "(anonymous namespace)::", "")
}

func withoutArguments(f *model.Function) string {
	if f.Symbol == "" {
		return f.Name
	}
	if f.Symbol != f.Name {
		if short := demangle.Short(f.Symbol); short != f.Symbol {
			return short
		}
	}
	return stripArguments(demangle.Short(f.Name))
}

// stripArguments shortens a C++ name that came already demangled, as in folded stacks and pprof files.
func stripArguments(name string) string {
	if !strings.Contains(name, "::") || strings.Contains(name, "operator") {
		return name
	}
	var short strings.Builder
	depth := 0
	for i := range len(name) {
		c := name[i]
		follows := i > 0 && name[i-1] != ':' && name[i-1] != ' '
		switch {
		case (c == '<' || c == '(') && (depth > 0 || follows):
			depth++
		case (c == '>' || c == ')') && depth > 0:
			depth--
		case depth == 0:
			short.WriteByte(c)
		}
	}
	if depth > 0 {
		return name
	}
	return strings.TrimSuffix(short.String(), " const")
}
