package catalog

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
)

const (
	maxManifest = 4 * mib // as registries have it
	maxImages   = 64      // in one archive, or among the dropped files
	maxLayers   = 256     // Docker stops at 127
	// maxCoverDepth is how many folders deep a whiteout can hide a folder.
	maxCoverDepth = 64

	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// blobRoot returns the folder of the OCI layout in which name is a blob.
func blobRoot(name string) (root string, ok bool) {
	blobs := path.Dir(path.Dir(name))
	return path.Dir(blobs), path.Base(blobs) == "blobs" && isHex(path.Base(name), 64)
}

// isLayer goes by the name alone, since the manifest may come after the layers.
func isLayer(name string) bool {
	if path.Base(name) == "layer.tar" {
		return isHex(path.Base(path.Dir(name)), 64)
	}
	_, ok := blobRoot(name)
	return ok
}

func isManifest(name string, head []byte) bool {
	return (head[0] == '{' || head[0] == '[') && (path.Base(name) == "manifest.json" || isLayer(name))
}

// readManifest returns each image's layers, or nil if the file is some other JSON.
func readManifest(name string, src source.Source) (images [][]string) {
	if src.Size() > maxManifest {
		return nil
	}
	data, err := source.Read(src, 0, uint64(src.Size()))
	if err != nil {
		return nil
	}
	var saved []struct{ Layers []string } // as docker save writes it
	var oci struct{ Layers []struct{ Digest string } }
	if json.Unmarshal(data, &saved) == nil {
		for _, image := range saved[:min(len(saved), maxImages)] {
			layers := image.Layers[:min(len(image.Layers), maxLayers)]
			for i, layer := range layers {
				layers[i] = path.Join(path.Dir(name), layer)
			}
			images = append(images, slices.Clone(layers))
		}
	} else if json.Unmarshal(data, &oci) == nil {
		var layers []string
		for _, layer := range oci.Layers[:min(len(oci.Layers), maxLayers)] {
			algorithm, hash, _ := strings.Cut(layer.Digest, ":")
			if root, ok := blobRoot(name); ok {
				layers = append(layers, path.Join(root, "blobs", algorithm, hash))
			} else {
				layers = append(layers, path.Join(path.Dir(name), hash)) // skopeo's "dir:" layout
			}
		}
		images = append(images, layers)
	}
	return slices.DeleteFunc(images, func(layers []string) bool { return len(layers) == 0 })
}

// pathSet holds paths inside a layer.
type pathSet map[string]bool

// findImages stacks the layers that the manifests among some files list. It returns, for each layer,
// the paths that show through in at least one image.
func findImages(siblings []*File) map[*File]pathSet {
	var images [][]string
	for _, f := range siblings {
		images = append(images, f.images...)
	}
	if len(images) == 0 {
		return nil
	}
	// docker save lists each image twice, in both forms.
	slices.SortFunc(images, slices.Compare)
	images = slices.CompactFunc(images, slices.Equal)

	archives := map[string]*File{}
	for _, f := range siblings {
		if f.Archive != "" {
			archives[f.path] = f
			for _, link := range f.Links {
				archives[f.linkPath(link)] = f // docker save links a layer that repeats
			}
		}
	}
	visible := map[*File]pathSet{}
	for _, layers := range images[:min(len(images), maxImages)] {
		covered, seen := pathSet{}, map[*File]bool{}
		for _, name := range slices.Backward(layers) {
			if layer := archives[name]; layer != nil && !seen[layer] {
				if seen[layer] = true; visible[layer] == nil {
					visible[layer] = pathSet{}
				}
				layer.stackUnder(covered, visible[layer])
			}
		}
	}
	return visible
}

func (f *File) linkPath(link string) string { return link[f.prefix:] }

// stackUnder notes which of a layer's paths the layers above leave visible, and then what it covers in those below.
// A covered path hides everything under it too.
func (f *File) stackUnder(covered, visible pathSet) {
	paths := slices.Clone(f.aliases)
	for _, member := range f.members {
		paths = append(paths, member.path)
		for _, link := range member.Links {
			if name := member.linkPath(link); !covered.hides(name) {
				visible[name] = true
			}
		}
	}
	for _, name := range paths {
		if !covered.hides(name) {
			visible[name] = true
		}
	}
	for _, name := range paths {
		if folder, base := path.Split(name); base == opaqueMarker {
			covered[path.Clean(folder)] = true
		} else {
			covered[folder+strings.TrimPrefix(base, whiteoutPrefix)] = true
		}
	}
}

func (covered pathSet) hides(name string) bool {
	if covered["."] || covered[name] {
		return true
	}
	depth := 0
	for i := 0; i < len(name) && depth < maxCoverDepth; i++ {
		if name[i] == '/' {
			if depth++; covered[name[:i]] {
				return true
			}
		}
	}
	return false
}

// asLayer returns a copy of an archive whose members are marked as those of an image, and without its whiteouts.
func (f *File) asLayer(visible pathSet) *File {
	layer := *f
	layer.Archive, layer.members = "image layer", nil
	for _, member := range f.members {
		if strings.HasPrefix(path.Base(member.path), whiteoutPrefix) {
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
