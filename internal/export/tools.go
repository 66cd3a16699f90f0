package export

import (
	"bytes"
	"context"
	_ "embed" // for the collector
	"encoding/base64"
	"errors"
	"io"
)

//go:embed collector.sh
var collector string

// writeWithoutProfile writes the formats that prepare for tickets to come.
func writeWithoutProfile(ctx context.Context, w io.Writer, format string, job Job) error {
	switch {
	case format == "collector":
		_, err := io.WriteString(w, collector)
		return err
	case job.Bundle == nil:
		return errors.New("a bundle needs the symbol files")
	case format == "symbols":
		return job.Bundle(ctx, w)
	}
	const tag = `<script type="application/zip" id="symdrop-symbols">`
	at := bytes.Index(job.Page, []byte(tag+"</"))
	if at < 0 {
		return errors.New("symbols-html needs the viewer, which this build does not hold: build symdrop with make")
	}
	if _, err := w.Write(job.Page[:at+len(tag)]); err != nil {
		return err
	}
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	if err := errors.Join(job.Bundle(ctx, encoder), encoder.Close()); err != nil {
		return err
	}
	_, err := w.Write(job.Page[at+len(tag):])
	return err
}
