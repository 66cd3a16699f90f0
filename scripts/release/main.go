// Release packs what make dist has built into archives that are the same, byte for byte, wherever they are made.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const folder = "dist/release"

var (
	common    = []string{"dist/symdrop.html", "LICENSE", "THIRD_PARTY_NOTICES"}
	timestamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

type entry struct {
	name string
	mode os.FileMode
	data []byte
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: release VERSION PLATFORM...")
	}
	if err := release(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func release(version string, platforms []string) error {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range append([]string{"web"}, platforms...) {
		name := "symdrop-" + version + "-" + platform
		files, pack, suffix := []string{"build/release/" + platform + "/symdrop"}, packTar, ".tar.gz"
		switch {
		case platform == "web":
			files, pack, suffix = []string{"dist/symdrop.js", "dist/symdrop.d.ts"}, packZip, ".zip"
		case strings.HasPrefix(platform, "windows"):
			files, pack, suffix = []string{files[0] + ".exe"}, packZip, ".zip"
		}
		entries, err := load(name, append(files, common...))
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := errors.Join(pack(&archive, entries), os.WriteFile(filepath.Join(folder, name+suffix), archive.Bytes(), 0o644)); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name+suffix)
	}
	fmt.Print(sums.String())
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func load(top string, files []string) (entries []entry, err error) {
	for _, file := range files {
		e := entry{name: path.Join(top, path.Base(file)), mode: 0o644}
		if strings.HasPrefix(file, "build/") {
			e.mode = 0o755
		}
		if e.data, err = os.ReadFile(file); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func packTar(out *bytes.Buffer, entries []entry) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: int64(e.mode), Size: int64(len(e.data)), ModTime: timestamp}); err != nil {
			return err
		}
		if _, err := archive.Write(e.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func packZip(out *bytes.Buffer, entries []entry) error {
	archive := zip.NewWriter(out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: timestamp}
		header.SetMode(e.mode)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(e.data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
