// Package image knows how the layers of a container image stack up, from their names and manifests alone.
package image

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
)

const (
	maxManifest = 4 << 20 // as registries have it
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
	return path.Dir(blobs), path.Base(blobs) == "blobs" && isDigest(path.Base(name))
}

// IsLayer goes by the name alone, since the manifest may come after the layers.
func IsLayer(name string) bool {
	if path.Base(name) == "layer.tar" {
		return isDigest(path.Base(path.Dir(name)))
	}
	_, ok := blobRoot(name)
	return ok
}

// IsManifest reports whether a file may be a manifest.
func IsManifest(name string, head []byte) bool {
	return (head[0] == '{' || head[0] == '[') && (path.Base(name) == "manifest.json" || IsLayer(name))
}

// ReadManifest returns each image's layers, or nil if the file is some other JSON.
func ReadManifest(name string, src source.Source) (images [][]string) {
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

func isDigest(text string) bool {
	return len(text) >= 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// IsWhiteout reports whether a layer's file only marks something in the layers below as deleted.
func IsWhiteout(name string) bool { return strings.HasPrefix(path.Base(name), whiteoutPrefix) }

// Paths is a set of paths inside a layer.
type Paths map[string]bool

// A Layer is an archive that images may be made of.
type Layer interface {
	comparable
	// Entries returns the paths of its files and links, and the further names that its links give to files.
	Entries() (own, linked []string)
}

// Stack puts the layers of each image, given by name and the lowest first, on top of each other.
// It returns, for each layer, the paths that show through in at least one image.
func Stack[L Layer](images [][]string, layers map[string]L) map[L]Paths {
	// docker save lists each image twice, in both forms.
	slices.SortFunc(images, slices.Compare)
	images = slices.CompactFunc(images, slices.Equal)

	visible := map[L]Paths{}
	for _, names := range images[:min(len(images), maxImages)] {
		covered, seen := Paths{}, map[L]bool{}
		for _, name := range slices.Backward(names) {
			layer, ok := layers[name]
			if !ok || seen[layer] {
				continue
			}
			if seen[layer] = true; visible[layer] == nil {
				visible[layer] = Paths{}
			}
			own, linked := layer.Entries()
			for _, name := range slices.Concat(own, linked) {
				if !covered.hides(name) {
					visible[layer][name] = true
				}
			}
			for _, name := range own {
				covered.cover(name)
			}
		}
	}
	return visible
}

// cover notes what an entry hides in the layers below. A covered path hides everything under it too.
func (covered Paths) cover(name string) {
	if folder, base := path.Split(name); base == opaqueMarker {
		covered[path.Clean(folder)] = true
	} else {
		covered[folder+strings.TrimPrefix(base, whiteoutPrefix)] = true
	}
}

func (covered Paths) hides(name string) bool {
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
