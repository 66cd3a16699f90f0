package dwarf

import (
	"context"
	"sync"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
)

// A splitUnit is where a unit is in a .dwo or .dwp file. In a .dwp its tables are pieces of shared sections.
type splitUnit struct {
	file                                         *file
	offset                                       uint64
	info, abbrev, strOffsets, rnglists, loclists uint64 // where its pieces start
}

// splitUnits indexes the units of the split files that have been looked at, by the id that their skeletons have.
type splitUnits struct {
	mu        sync.Mutex
	files     map[File]*file
	byID      map[uint64]splitUnit
	exhausted bool // in this call, every file has been looked at
}

func (s *splitUnits) release() {
	s.exhausted = false
	for _, f := range s.files {
		f.release()
	}
}

// loadSplit returns the full unit that a skeleton stands for, or nil if its file is missing.
func (w *worker) loadSplit(ctx context.Context, skeleton *unit, in *unitReader) (*unit, error) {
	name := string(skeleton.text(skeleton.root.get(attrDwoName), skeleton.data))
	at, err := w.findSplit(ctx, name, skeleton.dwoID)
	if err != nil {
		return nil, err
	}
	if w.data.setMissing(name, at.file == nil); at.file == nil {
		return nil, nil
	}
	in.reset(at.file.info)
	if !w.funded[at.file] {
		w.funded[at.file] = true
		w.budget.Grant(budgetPerByte * int64(at.file.size()))
	}
	u, err := in.load(at.file, at.offset, wholeUnit, at.abbrev)
	if err != nil {
		return nil, err
	}
	u.linked, u.addrBase, u.baseAddress = skeleton.file, skeleton.addrBase, skeleton.baseAddress
	u.sectionBase, u.strOffsetsBase, u.rangesBase = at.info, at.strOffsets, skeleton.root.get(attrGNURangesBase).n
	if u.version >= 5 { // the tables have headers, and no attribute points past them
		lengthSize := uint64(2*u.offsetSize - 4)
		u.strOffsetsBase, u.rnglistsBase, u.rangesBase = at.strOffsets+lengthSize+4, at.rnglists+lengthSize+8, at.rnglists
	}
	return u, nil
}

func (w *worker) findSplit(ctx context.Context, name string, id uint64) (splitUnit, error) {
	d := w.data
	s := &d.splits
	s.mu.Lock()
	defer s.mu.Unlock()
	if at, ok := s.byID[id]; ok || s.exhausted {
		return at, nil
	}
	if s.files == nil {
		s.files, s.byID = map[File]*file{}, map[uint64]splitUnit{}
	}
	for candidate := range d.program.SplitFiles(ctx, name) {
		if s.files[candidate] != nil {
			continue
		}
		f, err := d.openFile(ctx, candidate, true)
		if err != nil {
			return splitUnit{}, err
		}
		if f.index.size > 0 {
			err = s.indexPackage(f)
		} else {
			err = s.indexUnits(ctx, f)
		}
		if f.release(); d.tolerate(ctx, err) != nil {
			return splitUnit{}, ctx.Err()
		}
		s.files[candidate] = f
		if at, ok := s.byID[id]; ok {
			return at, nil
		}
	}
	s.exhausted = true
	return splitUnit{}, ctx.Err()
}

// indexUnits reads the ids in a .dwo, which may also hold type units.
func (s *splitUnits) indexUnits(ctx context.Context, f *file) error {
	r := unitReader{worker: &worker{budget: budget.Budget(budgetPerByte * f.size())}}
	r.reset(f.info)
	defer r.closeStream()
	for offset := uint64(0); offset < f.info.size; {
		r.until = offset + maxGap
		u, err := r.load(f, offset, rootOnly, 0)
		if err != nil {
			return err
		}
		if !u.isType {
			s.byID[u.dwoID] = splitUnit{file: f, offset: offset}
		}
		if offset = u.extent.end; task.Check(ctx) != nil {
			return ctx.Err()
		}
	}
	return nil
}

// The columns of a package's index. Before DWARF 5, column 8 is for macros.
const (
	pieceInfo       = 1
	pieceAbbrev     = 3
	pieceLoclists   = 5
	pieceStrOffsets = 6
	pieceRnglists   = 8
)

// indexPackage reads the hash table of a .dwp: ids, row numbers, a row of column kinds, then rows of offsets.
func (s *splitUnits) indexPackage(f *file) error {
	data, err := f.index.from(0, f.index.size)
	if err != nil {
		return err
	}
	c := cursor.New(f.index.name, data, f.order)
	c.Skip(4)
	columns, units := uint64(c.U32()), uint64(c.U32())
	slots := c.Count(uint64(c.U32()), 12)
	ids, rows := c.Sub(8*uint64(slots)), c.Sub(4*uint64(slots))
	if columns > 16 {
		c.Failf("an index has %d columns", columns)
	}
	kinds, offsets := c.Bytes(4*columns), c.Bytes(4*columns*units)
	if c.Err() != nil {
		return c.Err()
	}
	for range slots {
		id, row := ids.U64(), uint64(rows.U32())
		if row == 0 || row > units {
			continue
		}
		at := splitUnit{file: f}
		for column := range columns {
			switch offset := uint64(f.order.Uint32(offsets[4*((row-1)*columns+column):])); f.order.Uint32(kinds[4*column:]) {
			case pieceInfo:
				at.offset, at.info = offset, offset
			case pieceAbbrev:
				at.abbrev = offset
			case pieceStrOffsets:
				at.strOffsets = offset
			case pieceLoclists:
				at.loclists = offset
			case pieceRnglists:
				at.rnglists = offset
			}
		}
		s.byID[id] = at
	}
	return nil
}
