package inspect

import (
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// Limits for a type that contains itself.
const (
	maxBaseDepth = 32
	maxMembers   = 1 << 14
)

// A part is a member of a struct or an element of an array.
type part struct {
	name string
	value
	owner *dwarf.Type // the base class that it is from, if any
}

// parts returns some of the members or elements of a value, or of what it points to, and whether more follow.
func (v value) parts(first, count uint64, thorough bool) (parts []part, more bool, err error) {
	v = v.resolved(thorough)
	if pointer, ok := v.asPointer(); ok {
		if v = pointer.target().resolved(thorough); v.typ.Kind() != dwarf.Record || v.isContainer() {
			return []part{{name: "*", value: v}}[min(first, 1):], false, nil
		}
	}
	if elements, isSequence, err := v.asSequence(); isSequence {
		for i := first; i < elements.count && i-first < count; i++ {
			parts = append(parts, part{name: fmt.Sprintf("[%d]", i), value: elements.at(i)})
		}
		return parts, first+uint64(len(parts)) < elements.count, err
	}
	parts, err = v.members(thorough)
	parts = parts[min(first, uint64(len(parts))):]
	return parts[:min(count, uint64(len(parts)))], count < uint64(len(parts)), err
}

// members returns those of a struct, with those of its base classes and anonymous unions among them.
func (v value) members(thorough bool) ([]part, error) {
	w := memberWalk{thorough: thorough, room: maxMembers}
	if err := w.add(v, nil, 0); err != nil {
		return nil, err
	}
	uses := map[string]int{}
	for _, p := range w.parts {
		uses[p.name]++
	}
	for i := range w.parts {
		if p := &w.parts[i]; uses[p.name] > 1 && p.owner != nil {
			p.name = p.owner.Name() + "::" + p.name
		}
	}
	return w.parts, nil
}

type memberWalk struct {
	parts        []part
	virtualBases []string // each is there once, however many classes have it
	thorough     bool
	room         budget.Budget
}

func (w *memberWalk) add(v value, owner *dwarf.Type, depth int) error {
	members, err := v.typ.Members()
	if depth > maxBaseDepth || !w.room.Spend(int64(len(members))) {
		return model.BadDebugInfo
	}
	for i := 0; i < len(members) && err == nil; i++ {
		m := members[i]
		if m.Variants != nil {
			if m, err = v.variant(m); err != nil {
				break
			}
		}
		switch member := v.member(m); {
		case m.Name != "":
			w.parts = append(w.parts, part{m.Name, member, owner})
		case m.Virtual != nil && slices.Contains(w.virtualBases, m.Type.Name()):
		case m.IsBase:
			if m.Virtual != nil {
				w.virtualBases = append(w.virtualBases, m.Type.Name())
			}
			err = w.addBase(member, depth)
		case m.Type.Kind() == dwarf.Record:
			err = w.add(member, owner, depth+1)
		}
	}
	return err
}

// addBase lists a base class as one part if its members are not known, or if it is shown by its contents.
func (w *memberWalk) addBase(base value, depth int) error {
	base = base.resolved(w.thorough)
	if _, err := base.typ.Members(); err != nil || base.isContainer() {
		w.parts = append(w.parts, part{name: base.typ.Name(), value: base})
		return nil
	}
	return w.add(base, base.typ, depth+1)
}

func (v value) member(m dwarf.Member) value {
	if m.Virtual == nil {
		return v.part(m.Type, m.Offset, m.Width)
	}
	address, ok := v.address()
	if !ok {
		return v.failed(m.Type, model.OptimizedOut)
	}
	address, err := v.frame.env.BaseAddress(m.Virtual, address)
	if err != nil {
		return v.failed(m.Type, err)
	}
	return v.at(m.Type, address)
}

// variant returns the case that a Rust enum is in.
func (v value) variant(discriminant dwarf.Member) (dwarf.Member, error) {
	var selector, width uint64
	if discriminant.Type != nil {
		data, bits, err := v.member(discriminant).scalar()
		if err != nil {
			return dwarf.Member{}, err
		}
		if selector, width = unsigned(data).Uint64(), bits; width > 64 {
			return dwarf.Member{}, model.Unsupported
		}
	}
	i := slices.IndexFunc(discriminant.Variants, func(c dwarf.Variant) bool { return !c.IsDefault && (c.Value^selector)<<(64-width) == 0 })
	if i < 0 {
		i = slices.IndexFunc(discriminant.Variants, func(c dwarf.Variant) bool { return c.IsDefault })
	}
	if i < 0 {
		return dwarf.Member{}, model.Inconsistent
	}
	return discriminant.Variants[i].Member, nil
}

// find returns the first member that has one of some names and passes a test. It searches base classes,
// and members that have one of the names themselves.
func (v value) find(accept func(value) bool, names ...string) (value, bool) {
	const maxDepth = 4
	next, room := []value{v}, budget.Budget(maxBaseDepth)
	for range maxDepth {
		var inner []value
		for _, outer := range next {
			if !room.Spend(1) {
				return value{}, false
			}
			members, _ := outer.members(false) // a member of an unknown type holds nothing
			for _, m := range members {
				if !slices.Contains(names, unqualified(m.name)) {
					continue
				}
				if accept(m.value) {
					return m.value, true
				}
				inner = append(inner, m.value)
			}
		}
		next = inner
	}
	return value{}, false
}
