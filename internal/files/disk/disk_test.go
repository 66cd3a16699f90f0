package disk

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestScratchFilesShareOneFileAndReuseItsSpace(t *testing.T) {
	scratch := &Scratch{Folder: t.TempDir()}
	content := bytes.Repeat([]byte("0123456"), extentSize/3)
	for range 3 {
		file, err := source.Spool(t.Context(), scratch, bytes.NewReader(content))
		must(t, err)
		if got, _ := io.ReadAll(source.Stream(file, 5, file.Size())); !bytes.Equal(got, content[5:]) {
			t.Errorf("got %d other bytes", len(got))
		}
		must(t, file.Close())
	}
	if scratch.size != 3*extentSize {
		t.Errorf("it grew to %d", scratch.size)
	}
	must(t, scratch.Close())
	if left, _ := os.ReadDir(scratch.Folder); len(left) != 0 {
		t.Errorf("%v is left", left)
	}
}

func TestFoldersAreWalked(t *testing.T) {
	top := filepath.Join(t.TempDir(), "case")
	must(t, os.MkdirAll(top+"/lib", 0o700), os.WriteFile(top+"/lib/a.so.1", []byte("abc"), 0o600),
		os.Symlink("a.so.1", top+"/lib/a.so"), os.Symlink("nowhere", top+"/broken"), os.Symlink(".", top+"/loop"))
	inputs, err := Inputs(t.Context(), top, source.Heap{}, func(err error) { t.Error(err) })
	must(t, err)
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
	}
	if want := []string{"case/lib/a.so", "case/lib/a.so.1"}; !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
	must(t, os.Truncate(top+"/lib/a.so.1", 1))
	if _, err := source.Read(inputs[0].Data, 0, 1); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}

func TestWaitingForAStreamCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		_, _ = io.WriteString(w, "and then silence")
		cancel()
	}()
	if _, err := Stream(ctx, "stdin", r, source.Heap{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAWriteThatFailsHalfwayChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("earlier"), 0o600))
	err := replace(t.Context(), path, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, io.ErrShortWrite)
	})
	if text, _ := os.ReadFile(path); !errors.Is(err, io.ErrShortWrite) || string(text) != "earlier" {
		t.Errorf("got %v and %q", err, text)
	}
}

func replace(ctx context.Context, path string, write func(io.Writer) error) error {
	output, err := NewOutput(path)
	if err != nil {
		return err
	}
	return output.Write(ctx, write)
}

func TestAPipeHasALimitThatAFileHasNot(t *testing.T) {
	defer func(usual, large int64) { maxStream, maxLargeStream = usual, large }(maxStream, maxLargeStream)
	maxStream, maxLargeStream = 100, 200
	for text, fits := range map[string]bool{
		strings.Repeat("y", 100): true, strings.Repeat("y", 101): false,
		strings.Repeat("PERFILE2", 25): true, strings.Repeat("PERFILE2", 26): false,
	} {
		_, err := Stream(t.Context(), "stdin", strings.NewReader(text), source.Heap{})
		if (err == nil) != fits || !fits && !strings.HasPrefix(err.Error(), "read stdin: it is longer than") {
			t.Errorf("%.8s, %d bytes: got %v", text, len(text), err)
		}
	}
	path := filepath.Join(t.TempDir(), "long")
	must(t, os.WriteFile(path, make([]byte, 500), 0o600))
	opened, err := os.Open(path)
	must(t, err)
	defer opened.Close()
	_, err = opened.Seek(20, io.SeekStart)
	must(t, err)
	if input, err := Stream(t.Context(), "stdin", opened, source.Heap{}); err != nil || input.Data.Size() != 480 {
		t.Errorf("got %+v, %v", input, err)
	}
}
