//go:build !js

package store

import (
	"encoding/gob"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/disk"
)

// Open returns the store in a folder on disk. It keeps its index in indexFolder, unless that is "".
func Open(folder, indexFolder string, scratch source.Scratch) (*Store, error) {
	info, err := os.Stat(folder)
	if err == nil && info.Mode().IsRegular() {
		var only Dropped
		only.Add(filepath.Base(folder), disk.File(folder, info))
		return New("", &only, nil, scratch), nil
	}
	if _, err := os.ReadDir(folder); err != nil {
		return nil, err
	}
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	var keeper Keeper
	if indexFolder != "" {
		hash := fnv.New64a()
		hash.Write([]byte(root))
		keeper = indexFile(filepath.Join(indexFolder, fmt.Sprintf("store-%d-%016x", indexVersion, hash.Sum64())))
	}
	return New(filepath.ToSlash(filepath.Base(root)), onDisk(root), keeper, scratch), nil
}

type onDisk string

func (root onDisk) List(folder string) (entries []Entry) {
	listed, _ := os.ReadDir(filepath.Join(string(root), folder)) // a system's folders always have a few that are closed
	for _, child := range listed {
		name := path.Join(folder, child.Name())
		switch {
		case child.IsDir():
			entries = append(entries, Entry{Path: name})
		case isDocument[path.Ext(name)]:
		default:
			if entry, ok := root.Stat(name); ok && entry.Data != nil {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (root onDisk) Stat(name string) (Entry, bool) {
	if !fs.ValidPath(name) { // a recording's paths may not lead out of the store
		return Entry{}, false
	}
	whole := filepath.Join(string(root), name)
	info, err := os.Stat(whole)
	if err != nil || !info.Mode().IsRegular() {
		return Entry{Path: name}, err == nil && info.IsDir()
	}
	return Entry{Path: name, Data: disk.File(whole, info), Time: info.ModTime().UnixNano()}, true
}

// indexVersion must rise when Facts, or what is found in a file, changes.
const indexVersion = 1

// An indexFile is replaced as a whole, so a command that runs beside this one sees either the old or the new.
// It is gzip for the checksum: a damaged one counts as none.
type indexFile string

func (name indexFile) Load() (index Index) {
	file, err := os.Open(string(name))
	if err != nil {
		return nil
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil || gob.NewDecoder(unpacked).Decode(&index) != nil {
		return nil
	}
	if _, err := io.Copy(io.Discard, unpacked); err != nil {
		return nil
	}
	return index
}

func (name indexFile) Save(index Index) {
	folder := filepath.Dir(string(name))
	if os.MkdirAll(folder, 0o700) != nil {
		return
	}
	draft, err := os.CreateTemp(folder, "draft-")
	if err != nil {
		return
	}
	defer os.Remove(draft.Name())
	packed, _ := gzip.NewWriterLevel(draft, gzip.BestSpeed)
	if errors.Join(gob.NewEncoder(packed).Encode(index), packed.Close(), draft.Close()) == nil {
		_ = os.Rename(draft.Name(), string(name)) // the next run builds it again
	}
}
