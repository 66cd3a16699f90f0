// Package report is the data that a saved report carries: a named profile, in a form that stays readable as the model changes.
// docs/report-format.md describes it.
package report

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	// magic's length is a multiple of three, so that its base64 starts the base64 of every report.
	magic   = "symdrop report\n"
	version = 2 // the latest, which is what is written

	maxBody       = 512 << 20
	maxMemory     = 2 << 30 // of the body and what it is decoded to
	maxBaseMemory = 64 << 20

	pieceSize = 256 << 10 // compressed or inflated between two checks for cancellation
)

// bodyLimit is how far the data of a report may inflate.
func bodyLimit(size int) int { return int(min(max(4<<20, 16*int64(size)), maxBody)) }

// memoryLimit is how much a body may take once it is decoded. A real one takes 3 to 6 times its size.
func memoryLimit(body int) int64 { return min(maxBaseMemory+8*int64(body), maxMemory-int64(body)) }

// useName counts a function's name at a call, where the body has only its index. A bad index is left to the validator.
func useName(budget *model.TextBudget, p *model.Profile, id model.FunctionID) {
	if int(id) < len(p.Functions) {
		budget.Use(p.Functions[id].Symbol, p.Functions[id].Name)
	}
}

// The words that stand for the model's constants. A word that has been written must keep its meaning.
var (
	kinds = map[model.Kind]string{model.Sampled: "sampled", model.Trace: "trace", model.Dump: "dump"}

	moduleKinds = map[model.ModuleKind]string{
		model.UserFile: "file", model.VDSO: "vdso", model.Anonymous: "anonymous",
		model.Kernel: "kernel", model.KernelModule: "kernel-module", model.KernelCode: "kernel-code",
	}
	matches = map[model.Match]string{
		model.Unmatched: "", model.ByBuildID: "build-id", model.ByName: "name", model.ByAddress: "address",
		model.ByUser: "user", model.ByRecording: "recording",
	}
	details = map[model.Detail]string{
		"": "", model.NoDetail: "none", model.ExportedNames: "exported", model.Names: "names", model.Lines: "lines",
	}
	reasons = map[model.Reason]string{
		model.Named: "", model.NoMapping: "no-mapping", model.NoFile: "no-file", model.BuildIDMismatch: "build-id-mismatch",
		model.Ambiguous: "ambiguous", model.NoSymbol: "no-symbol", model.NoKernelBase: "no-kernel-base",
	}
	ends = map[model.End]string{
		model.AsRecorded: "", model.Root: "root", model.CopyEnded: "stack-copy-ended", model.MissingFile: "missing-file",
		model.NoTables: "no-tables", model.BadTables: "bad-tables", model.TooDeep: "too-deep", model.RecorderCut: "recorder-gave-up",
	}
	flagBits = []model.Flags{model.InKernel, model.Return, model.Inexact, model.NoAddress, model.Foreign}
)

// Encode returns the report data of a profile.
func Encode(ctx context.Context, p *model.Profile) ([]byte, error) {
	body, err := encodeBody(ctx, p)
	if err != nil {
		return nil, err
	}
	if len(body) > maxBody {
		return nil, errors.New("the report would hold more than 512 MiB of data: filter the samples first")
	}
	// Only a vast profile, or millions of lines that repeat, can pass the limit on memory. No report is written that would not open.
	if len(body) > maxMemory/9 || len(p.Text) > maxBaseMemory/64 {
		if _, err := decodeBody(ctx, body, version); err != nil {
			return nil, fmt.Errorf("%w: filter the samples first", err)
		}
	}
	// Higher levels take several times as long over the columns of samples, for a few percent.
	data, err := pack(ctx, body, 2)
	if err == nil && len(body) > bodyLimit(len(data)) {
		// Load would take so regular a profile for a bomb. Huffman coding alone gains at most eightfold.
		return pack(ctx, body, gzip.HuffmanOnly)
	}
	return data, err
}

func pack(ctx context.Context, body []byte, level int) ([]byte, error) {
	data := bytes.NewBuffer(append([]byte(magic), version))
	w, err := gzip.NewWriterLevel(data, level)
	if err != nil {
		return nil, err
	}
	for done := 0; done < len(body); done += pieceSize {
		if err := task.Report(ctx, task.Step{Action: finding.CompressingReport}, int64(done), int64(len(body))); err != nil {
			return nil, err
		}
		if _, err := w.Write(body[done:min(done+pieceSize, len(body))]); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return data.Bytes(), err
}

// Detect reports whether a file starts as report data does.
func Detect(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Load reads report data.
func Load(ctx context.Context, src source.Source) (*model.Profile, error) {
	stream := source.Stream(src, 0, src.Size())
	defer stream.Close()
	return load(ctx, stream, src.Size())
}

func load(ctx context.Context, r io.Reader, size int64) (*model.Profile, error) {
	head := make([]byte, len(magic)+1)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, explain(err)
	}
	if !Detect(head) {
		return nil, errors.New("it is not a symdrop report")
	}
	v := head[len(magic)]
	if v < 1 || v > version {
		return nil, fmt.Errorf("the report is of version %d, and this symdrop reads up to version %d: open it with the one that saved it", v, version)
	}
	body, err := inflate(ctx, r, bodyLimit(int(min(size, maxBody))))
	if err != nil {
		return nil, err
	}
	p, err := decodeBody(ctx, body, v)
	if err == nil {
		p.Saved.Reopened = true
	}
	return p, err
}

func inflate(ctx context.Context, r io.Reader, limit int) ([]byte, error) {
	inflater, err := gzip.NewReader(buffered(r))
	if err != nil {
		return nil, explain(err)
	}
	inflater.Multistream(false)
	var body bytes.Buffer
	for body.Len() <= limit {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(&body, inflater, pieceSize); errors.Is(err, io.EOF) && body.Len() <= limit {
			return body.Bytes(), nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, explain(err)
		}
	}
	return nil, fmt.Errorf("the report inflates to more than %d bytes, which is the limit for its size", limit)
}

func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return source.ErrCut
	}
	return fmt.Errorf("the report is damaged: %w", err)
}
