package serve

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/session"
)

// The calls that keep the session in step with the page's files and the user's choices.
func init() {
	register("add", add)
	register("unpack", unpack)
	register("join", join)
	register("remove", remove)
	register("listedNames", listedNames)
	register("choose", choose)
	register("resolve", resolve)
	register("pause", pause)
	register("recordings", func(_ context.Context, s *Server, _ nothing) ([]listedRecording, error) { return s.recordings(), nil })
	register("status", func(_ context.Context, s *Server, _ nothing) (status, error) { return s.status(), nil })
}

// A sharedFile is one that the page has shared with the worker.
type sharedFile struct {
	ID   uint32 `json:"id"`
	Size int64  `json:"size"`
	Name string `json:"name,omitempty"`
}

type addRequest struct {
	Files  []sharedFile
	Ticket int
}

// add identifies files. It returns how many large archives are left for unpack, so that the page can show the rest first.
func add(ctx context.Context, s *Server, args addRequest) (int, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	inputs := make([]catalog.Input, len(args.Files))
	for i, f := range args.Files {
		inputs[i] = catalog.Input{Name: f.Name, Data: s.host.File(f.ID, f.Size), Ticket: args.Ticket}
	}
	archives, err := s.session.Scan(ctx, inputs)
	s.locked(func() { s.archives, s.changes = archives, s.changes+1 })
	s.findCopies(ctx)
	return len(archives), cmp.Or(err, ctx.Err())
}

// unpack opens the next archive that the last add left, and returns how many remain.
func unpack(ctx context.Context, s *Server, _ nothing) (int, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	var archives []catalog.Archive
	if s.locked(func() { archives = s.archives }); len(archives) == 0 {
		return 0, nil
	}
	err := s.session.Unpack(ctx, archives[0])
	s.locked(func() { s.archives, s.changes = archives[1:], s.changes+1 })
	s.findCopies(ctx)
	return len(archives) - 1, cmp.Or(err, ctx.Err())
}

func (s *Server) findCopies(ctx context.Context) {
	if originals, err := s.session.Originals(ctx); err == nil {
		s.locked(func() { s.originals = originals })
	}
}

// join moves the files of one ticket into another.
func join(ctx context.Context, s *Server, args struct{ From, To int }) (nothing, error) {
	err := s.session.Join(ctx, args.From, args.To)
	s.locked(func() { s.changes++ })
	return nothing{}, err
}

// listedNames returns the session's name for each dropped file, by id. Namesakes are numbered and copies left out.
func listedNames(_ context.Context, s *Server, _ nothing) (map[uint32]string, error) {
	names := map[uint32]string{}
	for name, input := range s.session.Inputs() {
		names[input.(File).ID()] = name
	}
	return names, nil
}

func remove(_ context.Context, s *Server, args struct{ Names []string }) (nothing, error) {
	if len(args.Names) > 0 {
		s.session.Remove(args.Names...)
		s.locked(func() { s.changes++ })
		s.status() // forgets the profiles that are gone, whose names the next files may take
	}
	return nothing{}, nil
}

// choices are what the user decided about one recording.
type choices struct {
	Assign      map[string]string `json:"assign,omitempty"`      // file names by module key
	KernelSlide string            `json:"kernelSlide,omitempty"` // a JSON number cannot hold 64 bits
}

func choose(_ context.Context, s *Server, args struct{ Choices map[string]choices }) (nothing, error) {
	all := map[string]session.Choices{}
	for recording, c := range args.Choices {
		chosen := session.Choices{Assign: c.Assign}
		if c.KernelSlide != "" {
			slide, err := strconv.ParseUint(c.KernelSlide, 0, 64)
			if err != nil {
				return nothing{}, fmt.Errorf("the kernel slide %q is not a number such as 0x1e000000", c.KernelSlide)
			}
			chosen.KernelSlide = &slide
		}
		all[recording] = chosen
	}
	s.locked(func() { s.choices, s.changes = all, s.changes+1 })
	return nothing{}, nil
}

type resolveRequest struct {
	Ticket int
	Early  bool // archives are still to be unpacked, so a large recording is left for later
}

// resolve brings the profile of a ticket's default recording, and those in view, up to date.
// It reports whether the ticket then has a profile to show.
func resolve(ctx context.Context, s *Server, args resolveRequest) (ready bool, _ error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	var inView []string
	s.locked(func() {
		if s.demand.Err() != nil {
			s.demand, s.stopDemand = context.WithCancel(s.base)
		}
		for _, p := range s.finished {
			inView = append(inView, p.recording)
		}
	})
	s.findCopies(ctx)
	refresh := func(recording string) bool {
		_, err := s.refresh(ctx, recording)
		if err != nil && ctx.Err() == nil {
			s.forget(recording) // the list of files explains it, and so does the next view that asks
		}
		return err == nil
	}
	for _, r := range s.recordings() {
		if r.Ticket != args.Ticket || r.Copy {
			continue
		}
		if args.Early && r.Size > session.MaxReadAhead {
			break
		}
		if ready = refresh(r.Name); ready {
			break
		}
	}
	if !args.Early {
		for _, recording := range inView {
			refresh(recording)
		}
	}
	return ready, ctx.Err()
}

// pause is Cancel for the profiles that views ask for: none is made until the next resolve.
// It reports whether it took effect, which it does only if files were loading or a profile was being made.
func pause(_ context.Context, s *Server, args struct{ Loading bool }) (paused bool, _ error) {
	s.locked(func() {
		if paused = args.Loading || s.demanded > 0; paused {
			s.stopDemand()
		}
	})
	return paused, nil
}
