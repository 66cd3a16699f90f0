package dwarf

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

const (
	maxHeldBytes  = 48 << 20 // of the units that a Reader keeps
	budgetPerCall = 16 << 20
)

// A Reader reads variables, types and call sites. Unlike Lookup it follows references at once, and keeps the units
// that it has read. Neither it nor anything that it returns is safe for concurrent use.
type Reader struct {
	data   *Data
	ctx    context.Context // of the call in progress
	worker *worker
	err    error // the latest fault
	faults int

	trees map[unitAt]*tree
	held  int

	lists      map[*file]*locationSections
	signatures map[uint64]nodeAt // of type units
	index      *nameIndex
}

// unitAt is where a unit starts. A split unit goes by its skeleton.
type unitAt struct {
	file   *file
	offset uint64
}

// nodeAt is where an entry is, without keeping its unit in memory.
type nodeAt struct {
	unit unitAt
	pos  int
}

// A tree is a whole unit, with what has been worked out about it.
type tree struct {
	*unit
	reader    *Reader
	at        unitAt
	skeleton  *unit  // the unit itself, unless it is split
	listsBase uint64 // where a split unit's location lists start in a .dwp

	namer     namer // for the scopes around entries
	code      []functionRange
	functions map[int]*Function
	types     map[int]*Type
}

// NewReader returns a Reader. Call Begin before anything else.
func (d *Data) NewReader() *Reader {
	return &Reader{data: d, trees: map[unitAt]*tree{}, lists: map[*file]*locationSections{}}
}

// Begin starts a piece of work, such as one frame's variables. The context serves until the next Begin.
func (r *Reader) Begin(ctx context.Context) {
	r.ctx, r.err = ctx, nil
	if r.worker == nil {
		r.locked(func(ctx context.Context) error {
			err := r.data.open(ctx)
			r.worker = r.data.newPass(0).workers[0]
			return err
		})
	}
	r.worker.budget = max(r.worker.budget, 0)
	r.worker.budget.Grant(budgetPerCall)
}

// Err returns a fault that was met since Begin, or nil.
func (r *Reader) Err() error { return r.err }

// locked runs a step that uses the index of units. It cannot be cancelled, so nothing half read is ever kept.
func (r *Reader) locked(step func(context.Context) error) {
	r.data.busy.Lock()
	defer r.data.busy.Unlock()
	r.fail(step(context.WithoutCancel(r.ctx)))
}

func (r *Reader) fail(err error) {
	if err != nil {
		r.err = err
		r.faults++
	}
}

// sound passes a unit's fault on to the Reader, so that it costs only what was being read.
func (t *tree) sound() bool {
	err := t.err
	t.err = nil
	t.reader.fail(err)
	return err == nil
}

func (r *Reader) completeIndex(f *file) {
	r.locked(func(ctx context.Context) error { return r.data.newPass(0).completeIndex(ctx, f) })
}

// treeFor returns the unit that describes the code at an address, or nil.
func (r *Reader) treeFor(address uint64) *tree {
	var batches []batch
	find := func(context.Context) error {
		batches = r.data.assign([]uint64{address}, []bool{false})
		return nil
	}
	if r.locked(find); len(batches) == 0 {
		r.completeIndex(r.data.main)
		r.locked(find)
	}
	if len(batches) == 0 {
		return nil
	}
	return r.tree(unitAt{r.data.main, batches[0].unit})
}

// nodeIn returns the entry at an offset in a file's .debug_info.
func (r *Reader) nodeIn(f *file, offset uint64) node {
	if f == nil || offset >= f.info.size {
		return node{}
	}
	var start uint64
	var seen bool
	find := func(context.Context) error {
		start = f.extentAt(offset).start
		seen = f.seen[start]
		return nil
	}
	if r.locked(find); !seen {
		r.completeIndex(f)
		r.locked(find)
	}
	return r.node(nodeAt{unitAt{f, start}, int(offset - start)})
}

func (r *Reader) node(at nodeAt) node {
	if t := r.tree(at.unit); t != nil {
		return t.node(at.pos)
	}
	return node{}
}

func (r *Reader) tree(at unitAt) *tree {
	if t := r.trees[at]; t != nil {
		return t
	}
	var t *tree
	r.locked(func(ctx context.Context) (err error) {
		t, err = r.load(ctx, at)
		return err
	})
	if t == nil {
		return nil
	}
	const bytesPerField = 16
	size := len(t.data) + bytesPerField*len(t.abbrevs.fields)
	if r.held += size; r.held > maxHeldBytes {
		r.trees, r.held = map[unitAt]*tree{}, size
	}
	r.trees[at] = t
	return t
}

// load reads a unit into memory of its own.
func (r *Reader) load(ctx context.Context, at unitAt) (*tree, error) {
	w := r.worker
	in := &unitReader{worker: w}
	in.reset(at.file.info)
	if end := at.file.extentAt(at.offset).end; end-at.offset <= min(readSize, maxGap) { // one read for the header and the rest
		in.until = end
	}
	u, err := in.load(at.file, at.offset, wholeUnit, 0)
	if err != nil {
		return nil, err
	}
	t := &tree{unit: u, skeleton: u, reader: r, at: at, functions: map[int]*Function{}, types: map[int]*Type{}}
	if u.root.has(attrDwoName) {
		split, err := w.loadSplit(ctx, u, &unitReader{worker: w})
		if err != nil {
			return nil, err
		}
		if split != nil {
			t.unit, t.listsBase = split, r.data.splits.byID[u.dwoID].loclists
			split.file.release()
		}
	}
	t.namer.unit = t.unit
	return t, nil
}

// section opens one of the sections that only a Reader needs.
func (r *Reader) section(f *file, name string) *section {
	s := newSection(name, f.order)
	r.locked(func(ctx context.Context) error {
		contents, err := f.source.Section(ctx, name)
		if err == nil {
			s.src, s.size = contents, uint64(contents.Size())
			r.worker.budget.Grant(budgetPerByte * int64(s.size))
		}
		return err
	})
	return s
}

// typeBySignature returns the type that a type unit defines.
func (r *Reader) typeBySignature(signature uint64) node {
	if r.signatures == nil {
		r.signatures = map[uint64]nodeAt{}
		old := *r.data.main
		old.info, old.starts = r.section(r.data.main, oldTypeUnits), []uint64{0}
		r.readSignatures(&old)
		r.readSignatures(r.data.main)
	}
	if at, ok := r.signatures[signature]; ok {
		return r.node(at)
	}
	return node{}
}

func (r *Reader) readSignatures(f *file) {
	for offset := uint64(0); offset < f.info.size; {
		head, err := f.info.from(offset, maxHeader)
		u, c := unit{file: f}, cursor.New(f.info.name, head, f.order)
		if u.readHeader(&c, offset); err != nil || c.Err() != nil {
			r.fail(f.info.errorAt(offset, "a unit's header is damaged"))
			return
		}
		if u.isType {
			c.MoveTo(uint64(c.Pos() - 8 - u.offsetSize))
			r.signatures[c.U64()] = nodeAt{unitAt{f, offset}, int(c.Uint(u.offsetSize))}
		}
		offset = u.extent.end
	}
	f.info.release()
}
