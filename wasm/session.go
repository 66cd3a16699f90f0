//go:build js

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view"
)

type (
	nothing   struct{}
	namedFile struct {
		file
		Name string
	}
)

func add(ctx context.Context, w *worker, args struct{ Files []namedFile }) (nothing, error) {
	ctx, done := longWork(ctx)
	defer done()
	inputs := make([]catalog.Input, len(args.Files))
	for i, f := range args.Files {
		inputs[i] = catalog.Input{Name: f.Name, Data: f.file}
	}
	err := w.session.Add(ctx, inputs)
	w.changes++
	return nothing{}, err
}

// listedNames returns the session's name for each dropped file, by id. Namesakes are numbered and copies left out.
func listedNames(_ context.Context, w *worker, _ nothing) (map[uint32]string, error) {
	names := map[uint32]string{}
	for name, input := range w.session.Inputs() {
		names[input.(file).ID] = name
	}
	return names, nil
}

func remove(_ context.Context, w *worker, args struct{ Names []string }) (nothing, error) {
	for _, name := range args.Names {
		w.session.Remove(name)
		w.finished = slices.DeleteFunc(w.finished, named(name))
		w.changes++
	}
	return nothing{}, nil
}

type choices struct {
	Assign      map[string]string
	KernelSlide string // a JSON number cannot hold 64 bits
}

func choose(_ context.Context, w *worker, args struct{ Choices map[string]choices }) (nothing, error) {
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
	w.choices = all
	w.changes++
	return nothing{}, nil
}

// resolve brings the default recording's profile, and those in view, up to date.
func resolve(ctx context.Context, w *worker, _ nothing) (nothing, error) {
	ctx, done := longWork(ctx)
	defer done()
	if w.demand.Err() != nil {
		w.demand, w.stopDemand = context.WithCancel(context.Background())
	}
	recordings := []string{""}
	for _, p := range w.finished {
		recordings = append(recordings, p.Name)
	}
	for _, recording := range recordings {
		if _, err := w.refresh(ctx, recording); errors.Is(err, context.Canceled) {
			return nothing{}, err
		} else if err != nil {
			// The list of files explains it, and so does the next view that asks.
			w.finished = slices.DeleteFunc(w.finished, named(recording))
		}
	}
	return nothing{}, nil
}

// pause is Cancel for the profiles that views ask for: none is made until the next resolve.
// It reports whether it took effect, which it does only if files were loading or a profile was being made.
func pause(_ context.Context, w *worker, args struct{ Loading bool }) (bool, error) {
	if !args.Loading && w.demanded == 0 {
		return false, nil
	}
	w.stopDemand()
	return true, nil
}

func listStatus(_ context.Context, w *worker, _ nothing) (status, error) { return w.status(), nil }

func formats(context.Context, *worker, nothing) ([]export.Format, error) {
	return export.Formats(), nil
}

type exportArgs struct {
	Format, Recording string
	Query             view.Query
	Scrub, Source     bool
	Page              file
}

// exportProfile writes to the call's output, and returns the media type.
func exportProfile(ctx context.Context, w *worker, args exportArgs) (string, error) {
	ctx, done := longWork(ctx)
	defer done()
	job := export.Job{Query: args.Query, Scrub: args.Scrub}
	var err error
	if job.Page, err = source.Read(args.Page, 0, uint64(args.Page.Length)); err != nil {
		return "", err
	}
	if job.Profile, err = w.refresh(ctx, args.Recording); err != nil && args.Format != "collector" {
		return "", err
	}
	if args.Source {
		job.Source = func(ctx context.Context, path string) []string {
			_, lines, _ := w.session.Source(ctx, path) // a file that cannot be read is left out
			return lines
		}
	}
	if err := export.Write(ctx, outputOf(ctx), args.Format, job); err != nil {
		return "", err
	}
	all := export.Formats()
	return all[slices.IndexFunc(all, func(f export.Format) bool { return f.Name == args.Format })].MediaType, nil
}
