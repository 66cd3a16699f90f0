package catalog

import (
	"errors"
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/files/image"
)

// findImages stacks the layers that the manifests among some files list.
func findImages(siblings []*File) map[layer]image.Paths {
	var images [][]string
	archives := map[string]layer{}
	for _, f := range siblings {
		images = append(images, f.images...)
		if f.Archive != "" {
			archives[f.path] = layer{f}
			for _, link := range f.Links {
				archives[f.linkPath(link)] = layer{f} // docker save links a layer that repeats
			}
		}
	}
	return image.Stack(images, archives)
}

type layer struct{ *File }

func (l layer) Entries() (own, linked []string) {
	own = slices.Clone(l.aliases)
	for _, member := range l.members {
		own = append(own, member.path)
		for _, link := range member.Links {
			linked = append(linked, member.linkPath(link))
		}
	}
	return own, linked
}

func (f *File) linkPath(link string) string { return link[f.prefix:] }

func (d *drop) mayBeInImage() bool { return d.scanned.images != nil || d.scanned.Archive != "" }

// restack applies the manifests among the dropped files to the layers among them.
func (c *Catalog) restack() {
	var parts []*File
	for _, f := range c.files {
		if f.Parent == nil && f.drop.mayBeInImage() {
			parts = append(parts, f.drop.scanned)
		}
	}
	layers := findImages(parts)
	changed := map[*drop]bool{}
	var added []*File
	for _, f := range parts {
		d := f.drop
		visible, isLayer := layers[layer{f}]
		if isLayer == (d.shown != f) && maps.Equal(visible, d.visible) {
			continue
		}
		if d.shown, d.visible = f, visible; isLayer {
			d.shown = f.asLayer(visible)
		}
		changed[d], added = true, slices.AppendSeq(added, d.shown.all())
	}
	if len(changed) > 0 {
		c.files = slices.DeleteFunc(c.files, func(f *File) bool { return changed[f.drop] })
		c.insert(added)
	}
}

// asLayer returns a copy of an archive whose members are marked as those of an image, and without its whiteouts.
func (f *File) asLayer(visible image.Paths) *File {
	layer := *f
	layer.Archive, layer.members = "image layer", nil
	for _, member := range f.members {
		if image.IsWhiteout(member.path) {
			continue
		}
		inside := member.inImage(&layer, !visible[member.path])
		inside.Links = slices.DeleteFunc(slices.Clone(inside.Links), func(link string) bool { return !visible[member.linkPath(link)] })
		layer.members = append(layer.members, inside)
	}
	return &layer
}

func (f *File) inImage(parent *File, replaced bool) *File {
	inside := *f
	inside.Parent, inside.Packaged, inside.members = parent, true, nil
	if f.Is(Recording) {
		inside.Format = nil
	}
	if errors.Is(f.Problem, ErrEmpty) {
		inside.Problem = nil
	}
	if replaced {
		inside.Replaced, inside.Base, inside.Links = true, "", nil
	}
	for _, member := range f.members {
		inside.members = append(inside.members, member.inImage(&inside, replaced))
	}
	return &inside
}
