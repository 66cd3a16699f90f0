package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/symbolize"
)

// A choice is which of the recordings to read, as it was typed and then as the session names them.
type choice struct {
	recordings []string // none stands for the default
	baseline   []string
	merge      bool
}

func (c *choice) check() error {
	if len(c.recordings) > 1 && !c.merge {
		return errors.New("--recording may be given only once, unless with --merge")
	}
	return nil
}

// withBaseline adds a baseline that lies on the disk to the paths, unless one of them holds it.
func (c *choice) withBaseline(paths []string) []string {
	for _, baseline := range c.baseline {
		whole, _ := filepath.Abs(baseline)
		holds := func(path string) bool {
			folder, _ := filepath.Abs(path)
			rest, err := filepath.Rel(folder, whole)
			return err == nil && filepath.IsLocal(rest)
		}
		if _, err := os.Stat(baseline); err == nil && !slices.ContainsFunc(paths, holds) {
			paths = append(paths, baseline)
		}
	}
	return paths
}

func (c *choice) resolve(session *symbolize.Session) (err error) {
	if c.recordings, err = c.find(session, c.recordings); err != nil {
		return fmt.Errorf("--recording: %w", err)
	}
	if c.baseline, err = c.find(session, c.baseline); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	if len(c.baseline) == 0 || len(c.recordings) > 0 {
		return nil
	}
	c.recordings = slices.DeleteFunc(session.Recordings(), func(name string) bool { return slices.Contains(c.baseline, name) })
	if len(c.recordings) == 0 {
		return errors.New("there is no recording beside the baseline, or it is a copy of the baseline")
	}
	if !c.merge {
		c.recordings = c.recordings[:1]
	}
	return nil
}

// find takes a path on the disk before a listed name. Only when merging may one stand for several recordings.
func (c *choice) find(session *symbolize.Session, typed []string) (all []string, err error) {
	for _, name := range typed {
		files := map[string]bool{}
		for _, f := range session.FilesAt(name) {
			files[f.Name] = true
		}
		for f := range session.Files() { // an archive comes before its members
			files[f.Name] = files[f.Name] || files[f.Archive]
		}
		found := slices.DeleteFunc(session.Recordings(), func(recording string) bool { return !files[recording] })
		if len(found) == 0 {
			found = matchingNames(session.Recordings(), name)
		}
		if len(found) == 0 || len(found) > 1 && !c.merge {
			return nil, notOne(found, strings.TrimSuffix(name, "/"), "recording")
		}
		all = append(all, found...)
	}
	return all, nil
}

// open reads some recordings: the default ones if there are no names.
func (c *choice) open(ctx context.Context, session *symbolize.Session, names []string, options symbolize.ProfileOptions) (*symbolize.Profile, error) {
	if c.merge {
		return session.Merge(ctx, names, options)
	}
	if len(names) > 0 {
		options.Recording = names[0]
	}
	return session.Profile(ctx, options)
}
