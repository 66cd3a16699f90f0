package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
)

// list describes each member of an archive, which may be compressed or a package, by its path and how it ends.
func list(ctx context.Context, data []byte) (lines []string, err error) {
	const most = 2 << 20
	read := func(codec *Codec, src source.Source) ([]byte, error) {
		if codec == nil {
			return source.Read(src, 0, uint64(src.Size()))
		}
		r := codec.Open(ctx, src, nil)
		defer r.Close()
		return io.ReadAll(io.LimitReader(r, most))
	}
	for range 3 {
		src := bytes.NewReader(data)
		switch format := Detect(data); {
		case format == nil:
			return nil, errors.New("no archive")
		case format.Refusal != nil:
			return nil, format.Refusal
		case format.Codec != nil:
			data, err = read(format.Codec, src)
		case format.Payload != nil:
			var payload Range
			if payload, err = format.Payload(src); err == nil {
				data, err = read(nil, source.Slice(src, payload.Offset, payload.Size))
			}
		default:
			err = format.Walk(ctx, src, func(m Member) error {
				content, err := read(m.Codec, source.Slice(src, m.Offset, m.Size))
				switch {
				case m.Offset < 0 || m.Size < 0 || strings.Contains("/"+m.Path+"/", "/../") || strings.HasPrefix(m.Path, "/"):
					panic(fmt.Sprintf("a walk gave %+v", m))
				case m.Link != "":
					lines = append(lines, m.Path+" -> "+m.Link)
				case m.Problem != nil || err != nil:
					lines = append(lines, fmt.Sprintf("%s: %v", m.Path, errors.Join(m.Problem, err)))
				default:
					lines = append(lines, fmt.Sprintf("%s %d %s", m.Path, len(content), bytes.TrimSpace(content[max(0, len(content)-5):])))
				}
				return nil
			})
			return lines, err
		}
		if err != nil {
			break
		}
	}
	return nil, err
}

func expect(t *testing.T, data []byte, wantErr error, want ...string) {
	t.Helper()
	if got, err := list(t.Context(), data); !errors.Is(err, wantErr) || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q, %v", got, err, want, wantErr)
	}
}

func TestRealArchives(t *testing.T) {
	sample := fixture(t, "sample")
	content := fmt.Sprintf(" %d %s", len(sample), bytes.TrimSpace(sample[len(sample)-5:]))
	tool, twin, link, notes := "opt/bin/tool"+content, "opt/bin/twin -> opt/bin/tool", "opt/link -> opt/bin/tool", "opt/notes 6 otes"
	expect(t, fixture(t, "tree.tar.xz"), nil, tool, twin, link, notes)
	expect(t, fixture(t, "tree.deb"), nil, tool, twin, notes, link)
	expect(t, fixture(t, "tree.rpm"), nil, link, notes, "opt/bin/tool -> opt/bin/twin", "opt/bin/twin"+content)
	expect(t, fixture(t, "zip64.zip"), nil, tool, link, notes)
	expect(t, fixture(t, "encrypted.zip"), errEncrypted)
	for _, name := range []string{"sparse-gnu.tar.gz", "sparse-pax.tar.gz"} {
		expect(t, fixture(t, name), nil, "first 1048581 first", "second 1048582 econd")
	}
}

func TestAdvice(t *testing.T) {
	for head, want := range map[string]string{
		"7z\xbc\xaf\x27\x1c\x00\x04": "`7z x`",
		"Rar!\x1a\x07\x01\x00":       "`unrar x`",
		"LZIP\x01":                   "`lzip -d`",
		strippedCpioMagic + strings.Repeat("0000", 100): "`rpm2archive`",
	} {
		if _, err := list(t.Context(), []byte(head)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.8q: %v", head, err)
		}
	}
}

// makeTar gives each member the content "whole".
func makeTar(names ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range names {
		if name, target, ok := strings.Cut(name, " -> "); ok {
			must(w.WriteHeader(&tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}))
			continue
		}
		must(w.WriteHeader(&tar.Header{Name: name, Size: 5}))
		written(w.Write([]byte("whole")))
	}
	w.Close()
	return out.Bytes()
}

func TestNamesStayInside(t *testing.T) {
	long := strings.Repeat("long/", 60) + "x"
	expect(t, makeTar("../../etc/passwd", "/abs", "./a//b/../c", long, "caf\xe9", "a/up -> ../../../x", "a/root -> /b"), nil,
		"etc/passwd 5 whole", "abs 5 whole", "a/c 5 whole", long+" 5 whole", "caf\ufffd 5 whole", "a/up -> x", "a/root -> b")
}

func TestTarWhoseFirstNameIsAMagicNumber(t *testing.T) {
	expect(t, makeTar("hsqs.txt"), nil, "hsqs.txt 5 whole")
}

func TestBadTar(t *testing.T) {
	data := makeTar("a", "b")
	expect(t, data[:1024], source.ErrCut, "a 5 whole")
	expect(t, data[:1100], source.ErrCut, "a 5 whole")
	expect(t, data[:1538], source.ErrCut, "a 5 whole", "b 2 wh")
	data[1024]++
	expect(t, data, ErrDamaged, "a 5 whole")
}

// makeZip writes as to a pipe, with each member's sizes after its data.
func makeZip(method uint16, namesAndContents ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for pair := range slices.Chunk(namesAndContents, 2) {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: pair[0], Method: method})
		written(member.Write([]byte(pair[1])))
	}
	w.Close()
	return out.Bytes()
}

func TestZip(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		data := makeZip(method, "dir/", "", `dir\a`, "PK\x07\x08 is no descriptor here", "empty", "", "b", "whole")
		want := []string{"dir/a 26 here", "empty 0 ", "b 5 whole"}
		expect(t, data, nil, want...)
		expect(t, data[:len(data)-1], source.ErrCut, want...)
		members, _, _ := bytes.Cut(data, []byte(zipCentralMagic))
		expect(t, members, source.ErrCut, want...)
	}
	expect(t, makeZip(zip.Store), nil)
}

func TestCutZipIsNotTakenForTheZipInIt(t *testing.T) {
	inner := makeZip(zip.Store, "inner", "whole")
	data := makeZip(zip.Store, "inner.zip", string(inner), "last", "never whole")
	got, err := list(t.Context(), data[:bytes.Index(data, []byte("never"))+5])
	if !errors.Is(err, source.ErrCut) || len(got) != 2 || !strings.HasPrefix(got[0], fmt.Sprint("inner.zip ", len(inner))) || got[1] != "last 5 never" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestBadZip(t *testing.T) {
	const method, crc, header = 10, 16, 42
	patched := func(offset int, value ...byte) []byte {
		data := makeZip(zip.Deflate, "a", "whole", "b", "other")
		copy(data[bytes.LastIndex(data, []byte(zipCentralMagic))+offset:], value)
		return data
	}
	expect(t, patched(header, 0), ErrDamaged, "a 5 whole")
	expect(t, patched(crc, 1, 2), nil, "a 5 whole", "b: the file is damaged: its deflate data does not decode (the checksum does not match)")
	expect(t, patched(method, 9), nil, "a 5 whole", "b: zip's compression method 9 is not read: unpack the zip with `7z x` and add what it holds")
}

func makeCpio(name string, inode, links int, content string) string {
	entry := fmt.Sprintf("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", inode, modeFile, 0, links, 0, len(content), 0, len(name)+1, 0, name)
	pad := func(text string) string { return text + strings.Repeat("\x00", -len(text)&3) }
	return pad(entry) + pad(content)
}

func TestCpioHardLinksInEitherOrder(t *testing.T) {
	data := makeCpio("before", 7, 3, "") + makeCpio("data", 7, 3, "whole") + makeCpio("other", 8, 1, "") + makeCpio("after", 7, 3, "")
	want := []string{"before -> data", "data 5 whole", "other 0 ", "after -> data"}
	expect(t, []byte(data+makeCpio("TRAILER!!!", 0, 1, "")), nil, want...)
	expect(t, []byte(data), source.ErrCut, want...)
	expect(t, []byte(data+strings.Repeat("x", 200)), ErrDamaged, want...)
}

func TestCutPackages(t *testing.T) {
	for _, name := range []string{"tree.deb", "tree.rpm"} {
		data := fixture(t, name)
		for _, size := range []int{30, 100, 200, len(data) - 100} {
			expect(t, data[:size], source.ErrCut)
		}
	}
}

func FuzzWalk(f *testing.F) {
	for _, name := range []string{"tree.deb", "tree.rpm", "zip64.zip", "encrypted.zip"} {
		f.Add(fixture(f, name))
	}
	for _, name := range []string{"sparse-gnu.tar.gz", "sparse-pax.tar.gz"} {
		data, _ := unpack(f.Context(), fixture(f, name))
		f.Add(data)
	}
	f.Add(makeTar("a", "b -> a"))
	f.Add(makeZip(zip.Deflate, "a", "whole", "b", "other"))
	f.Add([]byte(makeCpio("link", 7, 2, "") + makeCpio("data", 7, 2, "whole") + makeCpio("TRAILER!!!", 0, 1, "")))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = list(t.Context(), data) // it panics on a member that breaks the contract
	})
}
