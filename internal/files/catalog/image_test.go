package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	lowerLayer = makeTar(
		entry{"app/server", library(0x01, 1)},
		entry{"app/current -> server", nil},
		entry{"app/deleted", library(0x02, 1)},
		entry{"app/kept", library(0x03, 1)},
		entry{"app/old -> kept", nil},
		entry{"app/still -> kept", nil},
		entry{"gone/lib", library(0x04, 1)},
		entry{"linked", library(0x05, 1)},
		entry{"opaque/lib", library(0x06, 1)},
		entry{"perf.data", recording(1, 9)},
	)
	upperLayer = makeTar(
		entry{"app/server", library(0x11, 1)},
		entry{"app/.wh.deleted", nil},
		entry{"app/.wh.old", nil},
		entry{".wh.gone", nil},
		entry{"linked -> elsewhere", nil},
		entry{"opaque/.wh..wh..opq", nil},
		entry{"opaque/new", library(0x12, 1)},
	)
)

func stacked(lower, upper string) []string {
	return []string{
		lower + ", image layer",
		lower + "/app/deleted, packaged, replaced,  is 02",
		lower + "/app/kept, packaged, [" + lower + "/app/still], kept is 03",
		lower + "/app/server, packaged, replaced,  is 01",
		lower + "/gone/lib, packaged, replaced,  is 04",
		lower + "/linked, packaged, replaced,  is 05",
		lower + "/opaque/lib, packaged, replaced,  is 06",
		lower + "/perf.data, packaged",
		upper + ", image layer",
		upper + "/app/server, packaged, server is 11",
		upper + "/opaque/new, packaged, new is 12",
	}
}

func savedImage() []entry {
	return []entry{
		{"b/layer.tar", upperLayer},
		{"a/layer.tar", lowerLayer},
		{"c/layer.tar -> ../b/layer.tar", nil},
		{"manifest.json", []byte(`[{"Layers": ["a/layer.tar", "c/layer.tar", "missing/layer.tar"]}]`)},
	}
}

func digest(digit string) string { return strings.Repeat(digit, 64) }

func ociImage() []entry {
	return []entry{
		{"oci/blobs/sha256/" + digest("1"), gz(lowerLayer)},
		{"oci/blobs/sha256/" + digest("2"), zst(upperLayer)},
		{"oci/blobs/sha256/" + digest("3"), fmt.Appendf(nil, `{"layers": [{"digest": "sha256:%s"}, {"digest": "sha256:%s"}]}`, digest("1"), digest("2"))},
	}
}

func TestDockerSave(t *testing.T) {
	want := stacked("x/a/layer.tar", "x/b/layer.tar")
	want[8] += ", [x/c/layer.tar]"
	files := newBench(t, defaultLimits, entry{"x", gz(makeTar(savedImage()...))})
	files.expect(slices.Concat([]string{"x, container image"}, want, []string{"x/manifest.json"})...)
	files.expectContent("x/a/layer.tar/app/server", library(0x01, 1))
}

func TestOCILayout(t *testing.T) {
	const blobs = "x/oci/blobs/sha256/"
	newBench(t, defaultLimits, entry{"x", makeTar(ociImage()...)}).expect(slices.Concat(
		[]string{"x, container image"}, stacked(blobs+digest("1"), blobs+digest("2")), []string{blobs + digest("3")})...)
}

func TestImageDroppedAsAFolderInAnyOrder(t *testing.T) {
	parts := ociImage()
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		files := newBench(t, defaultLimits)
		for _, i := range order {
			files.drop(parts[i])
		}
		files.expect(append(stacked(parts[0].name, parts[1].name), parts[2].name)...)
		server := files.file(parts[0].name + "/app/server")
		if files.drop(entry{"other.tar", upperLayer}); files.file(server.Name) != server || server.Parent != files.file(parts[0].name) {
			t.Error("a file was replaced for no reason, or has a stale parent")
		}
		files.Remove("other.tar")
		files.Remove(parts[1].name)
		files.expect(newBench(t, defaultLimits, parts[0], parts[2]).describe()...)
		if files.file(server.Name).Replaced {
			t.Error("a removed layer still hides a file")
		}
	}
}

func TestALayerThatAnotherImageShowsIsNotReplaced(t *testing.T) {
	parts := savedImage()
	parts[3].data = []byte(`[{"Layers": ["a/layer.tar", "b/layer.tar"]}, {"Layers": ["a/layer.tar"]}]`)
	if newBench(t, defaultLimits, entry{"x", makeTar(parts...)}).file("x/a/layer.tar/app/server").Replaced {
		t.Error("the second image's program counts as replaced")
	}
}

func TestOtherManifestsMakeNoImage(t *testing.T) {
	newBench(t, defaultLimits, entry{"x", makeTar(entry{"manifest.json", []byte(`{"name": "web app"}`)}, entry{"perf.data", recording(1, 9)})}).
		expect("x, tar", "x/manifest.json", "x/perf.data, recording")
}
