package dwarf

import (
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

const (
	// maxQuickIndex is the most .debug_info that is searched for a type which nobody has asked to see.
	maxQuickIndex = 64 << 20
	maxIndexNames = 2 << 20
	maxNamesakes  = 64
)

// A nameIndex has what all the units define outside functions, by unqualified name.
// Compilers' own indexes are optional, and most files have none.
type nameIndex struct {
	variables map[string][]nodeAt
	types     map[string][]definition // by qualified name
}

// A definition is one of the different types that have a name. C lets each unit have its own.
type definition struct {
	at         nodeAt
	size, line uint64
}

// Globals returns the variables of a name that live outside functions. The name may have its namespaces and classes.
func (r *Reader) Globals(name string) []*Variable {
	var found []*Variable
	if index := r.nameIndex(); index != nil {
		for _, at := range index.variables[name[strings.LastIndex(name, ":")+1:]] {
			n := r.node(at)
			qualified := strings.ReplaceAll(n.qualifiedName(), anonymousNamespace, "")
			if strings.HasSuffix("::"+qualified, "::"+strings.TrimPrefix(name, "::")) {
				found = append(found, &Variable{Name: qualified, node: n})
			}
		}
	}
	return found
}

// Defined returns the type itself or, if its unit only declares it, the program's one definition of it.
// That means reading all the units once, which in a large program is done only if thorough is set.
func (t *Type) Defined(thorough bool) *Type {
	n := t.strip().node
	if n.get(atDeclaration).n == 0 {
		return t
	}
	r := n.tree.reader
	if isFileLocal(t.QualifiedName()) || !thorough && r.data.main.info.size > maxQuickIndex {
		return t
	}
	if index := r.nameIndex(); index != nil && len(index.types[t.QualifiedName()]) == 1 {
		if defined := r.node(index.types[t.QualifiedName()][0].at).asType(); defined != nil {
			return defined
		}
	}
	return t
}

// nameIndex returns nil if the work is cancelled.
func (r *Reader) nameIndex() *nameIndex {
	if r.index != nil {
		return r.index
	}
	index := &nameIndex{map[string][]nodeAt{}, map[string][]definition{}}
	for _, f := range []*file{r.data.main, r.data.supplement} {
		if f == nil {
			continue
		}
		r.completeIndex(f)
		r.worker.budget.Grant(8 * int64(f.size()))
		var starts []uint64
		r.locked(func(context.Context) error {
			starts = slices.Clone(f.starts)
			return nil
		})
		for _, start := range starts {
			if task.Report(r.ctx, task.Step{Action: finding.ReadingDWARF}, int64(start), int64(f.info.size)) != nil {
				return nil
			}
			if t := r.tree(unitAt{f, start}); t != nil {
				index.add(t.rootNode(), "", 0)
			}
		}
	}
	r.index = index
	return index
}

func (x *nameIndex) add(scope node, prefix string, depth int) {
	if depth == maxChain || len(prefix) > maxScoped {
		return
	}
	for n := range scope.children() {
		if len(x.variables)+len(x.types) >= maxIndexNames {
			return
		}
		switch n.tag() {
		case tagVariable:
			if n.get(atLocation).present() || n.get(atConstValue).present() {
				if name := n.name(); len(x.variables[name]) < maxNamesakes {
					x.variables[name] = append(x.variables[name], n.at())
				}
			}
		case tagNamespace:
			if name := n.name(); name != "" {
				x.add(n, prefix+name+"::", depth+1)
			} else {
				x.add(n, prefix+anonymousNamespace, depth+1)
			}
		case tagStructureType, tagClassType, tagUnionType:
			name := prefix + n.name()
			if name == prefix {
				continue
			}
			if n.get(atSpecification).present() {
				name = n.qualifiedName()
			}
			if x.addType(name, n); !n.tree.isC() {
				x.add(n, name+"::", depth+1)
			}
		}
	}
}

func (x *nameIndex) addType(name string, n node) {
	size, known := n.get(atByteSize), x.types[name]
	if !size.present() || n.get(atDeclaration).n != 0 || len(known) > 1 {
		return
	}
	next := definition{n.at(), size.n, n.get(atDeclLine).n}
	if len(known) == 0 || known[0].size != next.size || known[0].line != next.line && n.tree.isC() {
		x.types[name] = append(known, next)
	}
}
