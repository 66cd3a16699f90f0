package typescript

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"reflect"
	"slices"
	"strings"
)

// constants holds the exported constants of each package that has been read, by its path.
type constants map[string][]*types.Const

// constantsOf returns a named type's constants, as they are ordered in its source. Reflection cannot see them.
func (f *File) constantsOf(t reflect.Type) []*types.Const {
	path := t.PkgPath()
	if _, read := f.constants[path]; !read && path != "" {
		var err error
		f.constants[path], err = readConstants(path)
		f.err = errors.Join(f.err, err)
	}
	return slices.DeleteFunc(slices.Clone(f.constants[path]), func(c *types.Const) bool {
		return c.Type().String() != path+"."+t.Name()
	})
}

func readConstants(path string) (found []*types.Const, _ error) {
	listed, err := exec.Command("go", "list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}", path).Output()
	if err != nil {
		return nil, fmt.Errorf("go list %s: %w", path, err)
	}
	names := strings.Split(strings.TrimSpace(string(listed)), "\n")
	positions := token.NewFileSet()
	files := make([]*ast.File, len(names))
	for i, name := range names {
		if files[i], err = parser.ParseFile(positions, name, nil, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
	}
	// The imports are not loaded, so there are errors, but none in a constant of the package's own type.
	checked, _ := (&types.Config{IgnoreFuncBodies: true, Error: func(error) {}}).Check(path, positions, files, nil)
	for _, name := range checked.Scope().Names() {
		if c, ok := checked.Scope().Lookup(name).(*types.Const); ok && c.Exported() {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b *types.Const) int { return cmp.Compare(a.Pos(), b.Pos()) })
	return found, nil
}
