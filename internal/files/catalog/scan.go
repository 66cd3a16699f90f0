package catalog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

const (
	// plainBlock is how much is read at a time to identify a dropped file: its head, or an ELF file's section headers.
	plainBlock = 64 << 10
	// maxSearched is how much of an unpacked text is searched for a trace.
	maxSearched = 256 * mib
	// maxRefusals is how many members may be past a limit before the rest are given up, so that a bomb is soon done with.
	maxRefusals = 8
)

// A scan is the first pass over a dropped file. It finds every file in it, and what each is.
type scan struct {
	*pass
	drop     *drop
	limits   *limits
	wanted   func(*File) bool
	lastHead []byte

	members      int
	refusals     int
	nameBytes    int64
	unrecognised int64 // how much more may be unpacked that is of no known format
}

// A place is where in the nesting a file lies.
type place struct {
	depth   int
	payload bool // the content is that of a package
}

func newScan(ctx context.Context, d *drop, wanted func(*File) bool) *scan {
	limits, size := d.store.limits, d.data.Size()
	s := &scan{
		pass: newPass(ctx, d, source.Cached(d.data, plainBlock, 8)),
		drop: d, limits: limits, wanted: wanted,
		unrecognised: limits.unrecognised.of(size),
	}
	s.allowed = limits.unpacked.of(size)
	s.tooLarge = limitErrorf("it unpacks to more than %d MiB, the limit for a file of its size", s.allowed/mib)
	return s
}

// run returns the dropped file with its members. It fails only if it is cancelled.
func (s *scan) run() (*File, error) {
	defer s.close()
	d := s.drop
	whole := extent{size: d.data.Size()}
	f := &File{Name: d.name, Base: path.Base(d.given), drop: d, path: d.name}
	blank := *f
	s.examine(f, whole, nil, whole.size, place{})
	if s.ctx.Err() != nil || s.err != nil {
		d.removed.Store(true) // only its streams: the file itself stays listed
		s.store.sweep()
	}
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if s.err != nil {
		blank.Problem, blank.content, blank.Size = s.err, whole, whole.size
		return &blank, nil
	}
	return f, nil
}

func (s *scan) follow(name string, packed extent) {
	s.gauge = gauge{step: task.Step{Action: finding.Unpacking, File: name}, archive: packed}
	s.reached(packed.stream, packed.offset)
}

// examine fills in a file from its bytes, of which there should be size. The codec, if any, is that of a zip's member.
func (s *scan) examine(f *File, e extent, codec *archive.Codec, size int64, at place) {
	f.content = e
	f.Base = cmp.Or(cachedProgram(f.path), f.Base)
	var kept keeping
	if codec != nil {
		f.content = s.newStream(e, codec)
		f.Problem = s.decompress(f, f.content, at, &kept)
	} else {
		f.Problem = s.unpack(f, e, at, &kept)
		if s.measure(e) < size {
			f.Problem = e.whyShort()
		}
	}
	if f.content.stream != nil {
		f.content.size = max(0, min(f.content.size, f.content.stream.known-f.content.offset))
	}
	f.Size = f.content.size
	f.Stored = f.Stored && f.content.stream == e.stream
	if f.Problem != nil && (!f.Is(Recording) || !errors.Is(f.Problem, source.ErrCut)) {
		f.Format, f.ELF, f.images = nil, nil, nil
	}
	s.keep(f, kept)
}

// keeping is the pinned content of a file, from when it is looked at until its worth is known.
type keeping []*chunk

func (s *scan) keep(f *File, kept keeping) {
	if len(kept) == 0 {
		return
	}
	worth := idle
	switch {
	case s.err != nil || f.Problem != nil && f.Format == nil:
	case s.wanted(f):
		worth = needed
	case f.Is(Recording) || f.ELF != nil && f.ELF.Kernel:
		worth = likely
	}
	if worth > idle {
		s.store.fit(f.Size)
	}
	s.store.unpin(worth, kept...)
}

// whyShort explains an extent that has fewer bytes than were declared.
func (e extent) whyShort() error {
	if e.stream == nil || e.stream.end == nil || errors.Is(e.stream.end, io.EOF) {
		return source.ErrCut
	}
	return e.stream.end
}

// unpack takes one layer off a file, or identifies it if it has none.
func (s *scan) unpack(f *File, e extent, at place, kept *keeping) error {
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
	case at.depth >= s.limits.depth:
		return limitErrorf("it is packed more than %d layers deep", s.limits.depth)
	}
	at.depth++
	if f.Archive == "" && format.Codec == nil {
		f.Archive = format.Name
	}
	if e.stream == nil && f.Parent == nil && format.Codec == nil {
		s.dropped = source.Cached(s.drop.data, archiveBlock, 8)
	}
	if !e.sized() && !format.Sequential {
		e.size = s.measure(e)
	}
	// A zip's directory and an xz file's index are at the end, so the gauge of what they are in is full too soon.
	if outer := s.gauge; outer.step.Action != "" && e.stream != nil && e.sized() && e.size > 8*smallArchive {
		s.follow(f.Name, e)
		defer func() { s.gauge = outer }()
	}
	switch {
	case format.Codec != nil:
		f.Base = trimCompression(f.Base)
		return s.decompress(f, s.newStream(e, format.Codec), at, kept)
	case format.Payload != nil:
		payload, err := format.Payload(s.view(e))
		if err != nil {
			return err
		}
		at.payload = true
		err = s.unpack(f, e.slice(payload.Offset, payload.Size), at, kept)
		if payload.End() > e.size {
			return source.ErrCut
		}
		return err
	}
	return s.walk(f, e, format, at)
}

// head returns an extent's first bytes, which are valid until the next call.
func (s *scan) head(e extent) ([]byte, error) {
	size := int(min(e.size, HeadSize))
	s.lastHead = slices.Grow(s.lastHead[:0], size)
	head := s.lastHead[:size]
	n, err := s.view(e).ReadAt(head, 0)
	if n < len(head) && (!errors.Is(err, io.EOF) || e.stream == nil) {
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
	case ".gz", ".xz", ".zst", ".zstd", ".bz2":
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// newStream returns the content of a compressed extent. Nothing is decoded yet.
func (s *scan) newStream(packed extent, codec *archive.Codec) extent {
	st := &stream{drop: s.drop, packed: packed, codec: codec}
	s.drop.unpacks = true
	if codec.Size > s.allowed || s.allowed < 0 {
		st.end = s.tooLarge
	}
	return extent{stream: st, size: min(cmp.Or(codec.Size, unknownSize), unknownSize)}
}

// decompress looks into a new stream, and then decodes it to its end, where its checksum is.
func (s *scan) decompress(f *File, content extent, at place, kept *keeping) error {
	st, packed := content.stream, content.stream.packed
	defer s.closeReader(st)
	problem := s.unpack(f, content, at, kept)
	if !isRefusal(problem) {
		s.drain(st)
	}
	if st.end == nil {
		st.end = cmp.Or(problem, s.err)
	}
	if errors.Is(st.end, archive.ErrDamaged) {
		// A checksum at the end cannot say which member is wrong, and a wrong byte could become a wrong name.
		f.members = nil
	}
	if errors.Is(st.end, source.ErrCut) && packed.stream != nil && packed.stream.known < packed.end() {
		return packed.whyShort()
	}
	return cmp.Or(noEOF(st.end), problem)
}

// drain decodes what is left of a stream, which is of no known format.
func (s *scan) drain(st *stream) {
	s.tolerate(extent{st, st.known, unknownSize - st.known})
}

// tolerate decodes an extent of no known format, unless that is more than is allowed. Then it ends the stream.
func (s *scan) tolerate(e extent) {
	if e.stream == nil {
		return
	}
	if !e.sized() || e.size <= s.unrecognised {
		size := s.measure(e.slice(0, s.unrecognised+1))
		if size <= s.unrecognised {
			s.unrecognised -= size
			return
		}
		// Other members are still looked at, but many such as this must not each cost as much.
		s.unrecognised /= 2
	}
	if e.stream.end == nil {
		allowed := s.limits.unrecognised.of(s.drop.data.Size())
		e.stream.end = limitErrorf("it unpacks to more than %d MiB of data of no known kind, the limit for a file of its size", allowed/mib)
	}
}

// identify finds what a file is, now that nothing is wrapped around it.
func (s *scan) identify(f *File, e extent, head []byte, kept *keeping) (err error) {
	f.content = e
	if len(head) == 0 {
		return ErrEmpty
	}
	f.Format = s.drop.formats.Head(head)
	if st := e.stream; st != nil {
		if st.end == nil && e.sized() && e.end()-st.known > s.allowed {
			st.end = s.tooLarge
		}
		held := e
		if f.Format == nil {
			if e.sized() && e.size > s.unrecognised {
				s.tolerate(e)
			}
			held = e.slice(0, min(maxSearched, s.unrecognised))
			defer s.tolerate(e)
		}
		*kept, e.size = s.hold(held)
	}

	src := s.view(e)
	switch {
	case f.Format == nil && isManifest(f.path, head):
		f.images = readManifest(f.path, src)
	case f.Format == nil && !f.Packaged:
		f.Format, err = s.drop.formats.Search(s.ctx, src)
	case f.Is(ELF):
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
func (s *scan) walk(f *File, e extent, format *archive.Format, at place) error {
	packaged := f.Packaged || at.payload || isLayer(f.path)
	var links []archive.Member
	err := format.Walk(s.ctx, s.view(e), func(m archive.Member) error {
		s.members++
		s.nameBytes += int64(len(f.Name) + len(m.Path) + len(m.Link))
		switch {
		case s.members > s.limits.members:
			return limitErrorf("it holds more than %d members", s.limits.members)
		case s.nameBytes > s.limits.nameBytes:
			return limitErrorf("its members' names come to more than %d MiB", s.limits.nameBytes/mib)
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
			return nil
		}
		if format == archive.Zip && m.Codec == nil {
			member.Stored, member.Offset = true, m.Offset
		}
		s.reached(e.stream, e.offset+m.Offset)
		s.examine(member, e.slice(m.Offset, m.Size), m.Codec, m.Size, place{depth: at.depth})
		if packaged && errors.Is(member.Problem, ErrEmpty) {
			member.Problem = nil
		}
		if isRefusal(member.Problem) {
			if s.refusals++; s.refusals > maxRefusals {
				return member.Problem
			}
		}
		return cmp.Or(s.err, task.Check(s.ctx))
	})
	s.nameBytes += followLinks(f, links, s.limits.nameBytes-s.nameBytes)
	if images := findImages(f.members); len(images) > 0 {
		f.Archive = "container image"
		for i, member := range f.members {
			if visible, ok := images[member]; ok {
				f.members[i] = member.asLayer(visible)
			}
		}
	}
	return err
}
