package catalog

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/files/image"
	"github.com/symdrop/symdrop/internal/files/unpack"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

const (
	// maxSearched is how much of an unpacked text is searched for a trace.
	maxSearched = 256 * mib
	// kernelHead is about where a vmlinux has its notes.
	kernelHead = 22 * mib
	// maxRefusals is how many members may be past a limit before the rest are given up, so that a bomb is soon done with.
	maxRefusals = 8
)

// A scan is the first pass over a dropped file. It finds every file in it, and what each is.
type scan struct {
	*unpack.Pass
	ctx      context.Context
	catalog  *Catalog
	drop     *drop
	wishes   Wishes
	lastHead []byte
	shown    bool // its progress is reported

	members      int
	refusals     int
	nameBytes    budget.Budget
	unrecognised int64 // how much more may be unpacked that is of no known format
}

// A place is where in the nesting a file lies.
type place struct {
	depth   int
	payload bool // the content is that of a package
}

func (c *Catalog) newScan(ctx context.Context, d *drop, wishes Wishes) *scan {
	allowed := c.limits.maxUnpacked(d.data.Size())
	tooLarge := limitErrorf("it unpacks to more than %d MiB, the limit for a file of its size", allowed/mib)
	return &scan{
		Pass: d.whole.NewPass(ctx, allowed, tooLarge), ctx: ctx, catalog: c, drop: d, wishes: wishes,
		nameBytes: budget.Budget(c.limits.maxNameBytes), unrecognised: c.limits.maxUnrecognised(d.data.Size()),
	}
}

// run returns the dropped file with its members. It fails only if it is cancelled.
func (s *scan) run() (*File, error) {
	defer s.Close()
	d := s.drop
	f := &File{Name: d.name, Base: path.Base(d.given), Packaged: d.ticket.Load() == StoreTicket, drop: d, path: d.name}
	blank := *f
	s.examine(f, d.whole, nil, d.whole.Size, place{})
	if d.scanned == nil && (s.ctx.Err() != nil || s.Err() != nil) {
		s.catalog.cache.Remove(d.whole) // only its streams: the file itself stays listed
	}
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if s.Err() != nil {
		blank.Problem, blank.content, blank.Size = s.Err(), d.whole, d.whole.Size
		return &blank, nil
	}
	return f, nil
}

func (s *scan) follow(name string, packed unpack.Extent) (stop func()) {
	s.shown = true
	return s.Follow(task.Step{Action: finding.Unpacking, File: name}, packed)
}

// examine fills in a file from its bytes, of which there should be size. The codec, if any, is that of a zip's member.
func (s *scan) examine(f *File, e unpack.Extent, codec *archive.Codec, size int64, at place) {
	f.content = e
	f.Base = cmp.Or(cachedProgram(f.path), f.Base)
	var kept unpack.Held
	if codec != nil {
		f.content = s.Stream(e, codec)
		f.Problem = s.decompress(f, f.content, at, &kept)
	} else {
		f.Problem = s.unwrap(f, e, at, &kept)
		if s.Measure(e) < size {
			f.Problem = cmp.Or(e.Failure(), source.ErrCut)
		}
	}
	f.content = f.content.Decoded()
	f.Size = f.content.Size
	f.Stored = f.Stored && f.content.SameLayer(e)
	if f.Problem != nil && (!f.Is(Recording) || !errors.Is(f.Problem, source.ErrCut)) {
		f.Format, f.ELF, f.images = nil, nil, nil
	}
	if len(kept) > 0 {
		s.Release(kept, f.Size, s.worth(f))
	} else if f.content.OnDemand() {
		s.Keep(f.content, s.worth(f))
	}
}

func (s *scan) worth(f *File) unpack.Rank {
	switch {
	case s.Err() != nil || f.Problem != nil && f.Format == nil:
	case s.wishes.Keep(f):
		return unpack.Needed
	case f.Is(Recording) || f.ELF != nil && f.ELF.Kernel:
		return unpack.Likely
	}
	return unpack.Idle
}

// unwrap takes one layer off a file, or identifies it if it has none.
func (s *scan) unwrap(f *File, e unpack.Extent, at place, kept *unpack.Held) error {
	head, err := s.head(e)
	if err != nil {
		return err
	}
	format := archive.Detect(head)
	switch {
	case format == nil && at.payload:
		return errors.New("the package's files are packed in a way that is not read: unpack it and add what it holds")
	case format == nil:
		return s.identify(f, e, head, kept)
	case format.Refusal != nil:
		return format.Refusal
	case at.depth >= s.catalog.limits.maxDepth:
		return limitErrorf("it is packed more than %d layers deep", s.catalog.limits.maxDepth)
	}
	at.depth++
	if f.Archive == "" && format.Codec == nil {
		f.Archive = format.Name
	}
	if !e.Packed() && f.Parent == nil && format.Codec == nil {
		s.ExpectMembers()
	}
	if !e.Sized() && !format.Sequential {
		e.Size = s.Measure(e)
	}
	// A zip's directory and an xz file's index are at the end, so the gauge of what they are in is full too soon.
	if s.shown && e.Packed() && e.Sized() && e.Size > 8*smallArchive {
		defer s.follow(f.Name, e)()
	}
	switch {
	case format.Codec != nil:
		f.Base = trimCompression(f.Base)
		if at.payload { // nothing in a package has to be searched, so most of it need never be decoded
			if content, ok := s.Blocks(e, format.Codec); ok {
				return s.unwrap(f, content, at, kept)
			}
		}
		return s.decompress(f, s.Stream(e, format.Codec), at, kept)
	case format.Payload != nil:
		payload, err := format.Payload(s.View(e))
		if err != nil {
			return err
		}
		at.payload = true
		err = s.unwrap(f, e.Slice(payload.Offset, payload.Size), at, kept)
		if payload.End() > e.Size {
			return source.ErrCut
		}
		return err
	}
	return s.walk(f, e, format, at)
}

// head returns an extent's first bytes, which are valid until the next call.
func (s *scan) head(e unpack.Extent) ([]byte, error) {
	size := int(min(e.Size, HeadSize))
	s.lastHead = slices.Grow(s.lastHead[:0], size)
	head := s.lastHead[:size]
	n, err := s.View(e).ReadAt(head, 0)
	if n < len(head) && (!errors.Is(err, io.EOF) || !e.Packed()) {
		return nil, cmp.Or(noEOF(err), source.ErrCut)
	}
	return head[:n], nil
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func trimCompression(name string) string {
	switch suffix := path.Ext(name); strings.ToLower(suffix) {
	case ".gz", ".xz", ".zst", ".zstd", ".bz2", ".lz4":
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// decompress looks into a new stream, and then decodes it to its end, where its checksum is.
func (s *scan) decompress(f *File, content unpack.Extent, at place, kept *unpack.Held) error {
	defer s.Leave(content)
	problem := s.unwrap(f, content, at, kept)
	if !isRefusal(problem) {
		s.tolerate(content.Rest())
	}
	content.Stop(cmp.Or(problem, s.Err()))
	if errors.Is(content.Failure(), archive.ErrDamaged) {
		// A checksum at the end cannot say which member is wrong, and a wrong byte could become a wrong name.
		f.members = nil
	}
	return cmp.Or(content.Failure(), problem)
}

// tolerate decodes an extent of no known format, unless that is more than is allowed. Then it ends the stream.
func (s *scan) tolerate(e unpack.Extent) {
	if !e.Packed() {
		return
	}
	if !e.Sized() || e.Size <= s.unrecognised {
		size := s.Measure(e.Slice(0, s.unrecognised+1))
		if size <= s.unrecognised {
			s.unrecognised -= size
			return
		}
		// Other members are still looked at, but many such as this must not each cost as much.
		s.unrecognised /= 2
	}
	allowed := s.catalog.limits.maxUnrecognised(s.drop.data.Size())
	e.Stop(limitErrorf("it unpacks to more than %d MiB of data of no known kind, the limit for a file of its size", allowed/mib))
}

// identify finds what a file is, now that nothing is wrapped around it.
func (s *scan) identify(f *File, e unpack.Extent, head []byte, kept *unpack.Held) (err error) {
	f.content = e
	if len(head) == 0 {
		return ErrEmpty
	}
	if f.Format = s.catalog.formats.Head(head); f.Format == nil || f.Is(Recording) {
		f.HeadSum, f.Text = crc32.ChecksumIEEE(head), f.Format == nil && !f.Packaged && textfile.IsText(head)
	}
	if e.Packed() && !e.OnDemand() {
		s.Admit(e)
		held := e
		if f.Format == nil {
			if e.Sized() && e.Size > s.unrecognised {
				s.tolerate(e)
			}
			held = e.Slice(0, min(maxSearched, s.unrecognised))
			defer s.tolerate(e)
		}
		*kept, e.Size = s.Hold(held)
	}

	src := s.View(e)
	switch {
	case f.Format == nil && image.IsManifest(f.path, head):
		f.images = image.ReadManifest(f.path, src)
	case f.Format == nil && !f.Packaged:
		f.Format, err = s.catalog.formats.Search(s.ctx, src)
	case f.Is(ELF):
		if e.Size > maxSearched { // its notes lie near its start, and its section headers at its end
			source.Prefetch(s.ctx, src, source.Range{Size: kernelHead}, source.Range{Offset: e.Size - HeadSize, Size: HeadSize})
		}
		var file *elffile.File
		if file, err = elffile.Open(src); err == nil {
			f.ELF = new(file.Summary())
		}
	}
	if f.Packaged && f.Is(Recording) {
		f.Format = nil
	}
	return err
}

// walk examines an archive's members.
func (s *scan) walk(f *File, e unpack.Extent, format *archive.Format, at place) error {
	packaged := f.Packaged || at.payload || image.IsLayer(f.path)
	var links []archive.Member
	var isLast Checklist
	if f.Parent == nil && e.OnDemand() && s.wishes.Checklist != nil {
		isLast = s.wishes.Checklist()
	}
	err := format.Walk(s.ctx, s.View(e), func(m archive.Member) error {
		s.members++
		s.nameBytes.Spend(int64(len(f.Name) + len(m.Path) + len(m.Link)))
		switch {
		case s.members > s.catalog.limits.maxMembers:
			return limitErrorf("it holds more than %d members", s.catalog.limits.maxMembers)
		case s.nameBytes.Overdrawn():
			return limitErrorf("its members' names come to more than %d MiB", s.catalog.limits.maxNameBytes/mib)
		case m.Link != "":
			links = append(links, m)
			return nil
		case m.Size == 0 && isProbeCache(m.Path):
			return nil
		}
		member := &File{Name: f.Name + "/" + m.Path, Parent: f, Packaged: packaged, Problem: m.Problem, drop: s.drop, serial: s.members}
		member.prefix = len(f.Name) + 1
		member.path = member.Name[member.prefix:]
		member.Base = path.Base(member.path)
		f.members = append(f.members, member)
		if m.Problem != nil {
			member.content = e.Slice(0, 0)
			return nil
		}
		if format == archive.Zip && m.Codec == nil {
			member.Stored, member.Offset = true, m.Offset
		}
		s.Reached(e.Slice(m.Offset, 0))
		s.examine(member, e.Slice(m.Offset, m.Size), m.Codec, m.Size, place{depth: at.depth})
		if packaged && errors.Is(member.Problem, ErrEmpty) {
			member.Problem = nil
		}
		if isRefusal(member.Problem) {
			if s.refusals++; s.refusals > maxRefusals {
				return member.Problem
			}
		}
		if isLast != nil && isLast(member) {
			return errEnough
		}
		return cmp.Or(s.Err(), task.Check(s.ctx))
	})
	if f.Unfinished = errors.Is(err, errEnough); f.Unfinished {
		err = nil
	}
	followLinks(f, links, &s.nameBytes)
	if images := findImages(f.members); len(images) > 0 {
		f.Archive = "container image"
		for i, member := range f.members {
			if visible, ok := images[layer{member}]; ok {
				f.members[i] = member.asLayer(visible)
			}
		}
	}
	return err
}
