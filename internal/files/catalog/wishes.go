package catalog

import (
	"context"
	"errors"
	"slices"
)

// Wishes say what is wanted of the files inside archives.
type Wishes struct {
	// Keep is asked about each file that had to be unpacked. Those that it wants are kept ahead of the others.
	Keep func(*File) bool
	// Checklist, if it is not nil, starts one for a package.
	Checklist func() Checklist
}

// A Checklist is shown a package's files in turn, and reports when nothing that is wanted can still come.
type Checklist func(*File) (done bool)

var errEnough = errors.New("nothing more is wanted")

// Resume lists more of the Unfinished packages that may hold something that is wanted now, and reports whether it did.
// Their files keep their ids. If it is cancelled, they stay as they were.
func (c *Catalog) Resume(ctx context.Context, wishes Wishes) (resumed bool, err error) {
	for _, f := range c.Files() {
		if !f.Unfinished || wishes.Checklist != nil && slices.ContainsFunc(f.members, wishes.Checklist()) {
			continue
		}
		d := f.drop
		s := c.newScan(ctx, d, wishes)
		s.follow(d.name, d.whole)
		further, err := s.run()
		if err != nil {
			return resumed, err
		}
		c.mu.Lock()
		c.disown(d)
		c.files = slices.DeleteFunc(c.files, func(f *File) bool { return f.drop == d })
		d.scanned, resumed = further, true
		c.list([]*drop{d})
		c.mu.Unlock()
	}
	return resumed, nil
}
