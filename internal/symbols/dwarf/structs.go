package dwarf

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/task"
)

// A Struct is the layout of a C structure.
type Struct struct {
	// Offsets has the members of nested structures as "mem.base", and those of anonymous ones under their own names.
	Offsets map[string]uint64
	Size    uint64
}

const (
	maxNesting = 8
	maxMembers = 1 << 16
)

// Struct returns the first definition of a structure, or nil. It fails only if it is cancelled.
func (d *Data) Struct(ctx context.Context, name string) (*Struct, error) {
	d.busy.Lock()
	defer d.busy.Unlock()
	defer d.release()
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	r := &d.newPass(0).workers[0].reader
	r.reset(d.main.info)
	r.until = d.main.info.size
	defer r.closeStream()
	for offset := uint64(0); offset < d.main.info.size; {
		u, err := r.load(d.main, offset, wholeUnit, 0)
		if u == nil {
			return nil, d.tolerate(ctx, err)
		}
		if found := u.findStruct(name); found != nil && u.err == nil {
			return found, nil
		}
		if offset = u.extent.end; d.tolerate(ctx, u.err) != nil || task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

func (u *unit) findStruct(name string) *Struct {
	var e entry
	for pos := u.first; pos < len(u.data) && u.err == nil; {
		var a *abbreviation
		if a, pos = u.next(pos); a == nil {
			break
		}
		if a.tag == tagStructureType && a.children {
			members := u.decode(a, pos, &e)
			if e.has(attrByteSize) && string(u.text(e.get(attrName), u.data)) == name {
				s := &Struct{Offsets: map[string]uint64{}, Size: e.get(attrByteSize).n}
				u.addMembers(s, members, "", 0, 0)
				return s
			}
		}
		pos = u.skipTree(a, pos)
	}
	return nil
}

func (u *unit) addMembers(s *Struct, pos int, prefix string, base uint64, depth int) {
	var e entry
	for pos < len(u.data) && u.err == nil && len(s.Offsets) < maxMembers {
		start := pos
		var a *abbreviation
		if a, pos = u.next(pos); a == nil {
			return
		}
		if a.tag == tagMember {
			u.decode(a, pos, &e)
			offset, inner := base+u.memberOffset(&e), prefix
			if name := u.text(e.get(attrName), u.data); len(name) > 0 {
				s.Offsets[prefix+string(name)] = offset
				inner = prefix + string(name) + "."
			}
			if members, ok := u.membersOf(e.get(attrType)); ok && depth < maxNesting {
				u.addMembers(s, members, inner, offset, depth+1)
			}
		}
		pos = u.skipTree(a, pos)
		u.fail(u.worker.spend(pos - start + len(prefix)))
	}
}

func (u *unit) memberOffset(e *entry) uint64 {
	location := e.get(attrMemberLocation)
	if location.class == blockAt { // DWARF 2 has only expressions
		if c := u.cursorAt(int(location.n)); c.U8() == opPlusUconst {
			return c.ULEB()
		}
		return 0
	}
	return location.n + e.get(attrDataBitOffset).n/8
}

// membersOf returns the position of a type's members, if it is a structure or a union in this unit.
func (u *unit) membersOf(reference value) (int, bool) {
	var e entry
	for i := 0; i < maxChain && reference.class == unitReference; i++ {
		switch after := u.entryAt(int(reference.n), &e); e.tag {
		case tagStructureType, tagUnionType:
			return after, e.children
		case tagTypedef, tagConstType, tagVolatileType:
			reference = e.get(attrType)
		default:
			return 0, false
		}
	}
	return 0, false
}
