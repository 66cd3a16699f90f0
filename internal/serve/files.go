package serve

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/session"
)

// The calls that keep the session in step with the page's files and the user's choices.
func init() {
	register("add", add)
	register("remove", remove)
	register("listedNames", listedNames)
	register("choose", choose)
	register("resolve", resolve)
	register("pause", pause)
	register("status", func(_ context.Context, s *Server, _ nothing) (status, error) { return s.status(), nil })
}

// A sharedFile is one that the page has shared with the worker.
type sharedFile struct {
	ID   uint32 `json:"id"`
	Size int64  `json:"size"`
	Name string `json:"name,omitempty"`
}

func add(ctx context.Context, s *Server, args struct{ Files []sharedFile }) (nothing, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	inputs := make([]catalog.Input, len(args.Files))
	for i, f := range args.Files {
		inputs[i] = catalog.Input{Name: f.Name, Data: s.host.File(f.ID, f.Size)}
	}
	err := s.session.Add(ctx, inputs)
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
	for _, name := range args.Names {
		s.session.Remove(name)
		s.forget(name)
		s.locked(func() { s.changes++ })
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

// resolve brings the default recording's profile, and those in view, up to date.
func resolve(ctx context.Context, s *Server, _ nothing) (nothing, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	recordings := []string{""}
	s.locked(func() {
		if s.demand.Err() != nil {
			s.demand, s.stopDemand = context.WithCancel(s.base)
		}
		for _, p := range s.finished {
			recordings = append(recordings, p.Profile.Name)
		}
	})
	for _, recording := range recordings {
		if _, err := s.refresh(ctx, recording); errors.Is(err, context.Canceled) {
			return nothing{}, err
		} else if err != nil {
			s.forget(recording) // the list of files explains it, and so does the next view that asks
		}
	}
	return nothing{}, nil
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
