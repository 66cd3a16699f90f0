// Package bundle writes symbol bundles: zip files with a small ELF file for each build. They are read like any other zip.
package bundle

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// ErrEmpty means that there was nothing to put into a bundle.
var ErrEmpty = errors.New("there is no program, library, debug file or kernel to bundle")

// A writer is a bundle in the making.
type writer struct {
	archive *zip.Writer
	library *match.Library
	written int
	lacks   finding.List
}

// Write bundles all of a library's builds, and returns what their files lacked.
func Write(ctx context.Context, out io.Writer, library *match.Library) (finding.List, error) {
	w := writer{archive: zip.NewWriter(out), library: library}
	builds := library.Builds(ctx)
	for i, build := range builds {
		if err := task.Report(ctx, task.Step{Action: finding.Bundling, File: build.Names[0]}, int64(i), int64(len(builds))); err != nil {
			return nil, err
		}
		data, err := w.distill(task.WithoutProgress(ctx), build.Files)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			w.lack(finding.Finding{Kind: finding.BundleSkips, File: build.Files[0].Name, Text: err.Error()})
		case data != nil:
			if err := w.add(build, data); err != nil {
				return nil, err
			}
		}
	}
	if w.written == 0 {
		return w.lacks, ErrEmpty
	}
	return w.lacks, cmp.Or(w.archive.SetComment(fmt.Sprintf("symdrop symbol bundle, version %d", elffile.BundleVersion)), w.archive.Close())
}

func (w *writer) lack(f finding.Finding) { w.lacks = append(w.lacks, f) }

// distill returns nil for a file without code, as dwz makes them.
func (w *writer) distill(ctx context.Context, files []*catalog.File) ([]byte, error) {
	if last := files[len(files)-1]; last.ELF.Bundled { // it is among them only if it has what the others lack
		data, err := last.Open(ctx)
		if err != nil {
			return nil, err
		}
		return source.Read(data, 0, uint64(data.Size()))
	}
	o, err := w.library.OpenAlone(ctx, files)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	if !o.DescribesCode() {
		return nil, nil
	}
	data, err := o.Distill(ctx)
	status, name := o.Status(), files[0].Name
	if status.Detail != model.Lines {
		w.lack(finding.Finding{Kind: finding.BundleLacksLines, File: name})
	}
	if !o.Runnable() {
		w.lack(finding.Finding{Kind: finding.BundleLacksProgram, File: name})
	}
	if len(status.Missing) > 0 {
		w.lack(finding.Finding{Kind: finding.BundleLacksCompanion, File: name, Got: string(status.Missing[0].Kind), Text: status.Missing[0].Name})
	}
	for _, note := range status.Notes {
		w.lack(finding.Finding{Kind: finding.BundleNote, File: name, Parts: finding.List{note}})
	}
	return data, err
}

// add stores a build's file in a folder of its own, with a link for each of its other names.
// The file's sections are compressed one by one, so that a reader inflates only those that it needs.
func (w *writer) add(build match.Build, data []byte) error {
	w.written++
	folder := cmp.Or(build.Files[0].ELF.BuildID, fmt.Sprint(w.written))
	for i, name := range build.Names {
		const dosEpoch = 1<<5 | 1                                                                              // 1980-01-01, so that the same files give the same bytes
		header, mode := &zip.FileHeader{Name: folder + "/" + name, ModifiedDate: dosEpoch}, fs.FileMode(0o644) //nolint:staticcheck // CreateRaw ignores Modified
		if i > 0 {
			data, mode = []byte(build.Names[0]), fs.ModeSymlink|0o777
		}
		header.SetMode(mode)
		header.CRC32, header.CompressedSize64, header.UncompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data)), uint64(len(data))
		member, err := w.archive.CreateRaw(header)
		if err == nil {
			_, err = member.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
