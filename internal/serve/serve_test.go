package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/view/page"
)

const example = "../../testdata/example/"

// A fakePage plays the page and its worker.
type fakePage struct {
	source.Heap
	t      *testing.T
	ctx    context.Context // of its calls
	server *Server

	mu       sync.Mutex
	files    [][]byte // by id; 0 is no file
	progress []*progress
	statuses []status
}

type memoryFile struct {
	*bytes.Reader
	id uint32
}

func (f memoryFile) ID() uint32 { return f.id }

func newPage(t *testing.T) *fakePage {
	p := &fakePage{t: t, ctx: t.Context(), files: [][]byte{nil}}
	p.server = New(t.Context(), p)
	return p
}

func (p *fakePage) File(id uint32, _ int64) File { return memoryFile{bytes.NewReader(p.files[id]), id} }

func (p *fakePage) Yield() {}

func (p *fakePage) Announce(name string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name == "progress" {
		p.progress = append(p.progress, value.(*progress))
	} else {
		p.statuses = append(p.statuses, value.(status))
	}
}

type args = map[string]any

func (p *fakePage) try(name string, arguments args, output io.Writer) (Reply, error) {
	text, err := json.Marshal(arguments)
	if err != nil {
		p.t.Fatal(err)
	}
	return p.server.Call(p.ctx, name, text, output)
}

func ask[Answer any](p *fakePage, name string, arguments args) (answer Answer) {
	p.t.Helper()
	reply, err := p.try(name, arguments, io.Discard)
	if err == nil {
		err = json.Unmarshal(reply.JSON, &answer)
	}
	if err != nil {
		p.t.Fatalf("%s: %v", name, err)
	}
	return answer
}

func (p *fakePage) share(name string, content []byte) sharedFile {
	p.files = append(p.files, content)
	return sharedFile{ID: uint32(len(p.files) - 1), Size: int64(len(content)), Name: name}
}

// shareExample shares the example's files that match a pattern, each under its last name.
func (p *fakePage) shareExample(pattern string) (shared []sharedFile) {
	paths, _ := filepath.Glob(example + pattern)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			p.t.Fatal(err)
		}
		shared = append(shared, p.share(filepath.Base(path), content))
	}
	return shared
}

func (p *fakePage) drop(pattern string) {
	p.dropInto(0, p.shareExample(pattern)...)
}

func (p *fakePage) dropInto(ticket int, files ...sharedFile) {
	ask[int](p, "add", args{"files": files, "ticket": ticket})
	ask[bool](p, "resolve", args{"ticket": ticket})
}

func (p *fakePage) named() float64 { return ask[page.Summary](p, "summary", nil).Named }

func TestViewsReadTheLastFinishedProfile(t *testing.T) {
	p := newPage(t)
	p.drop("files/perf.data")
	ask[status](p, "status", nil)
	bare := p.named()
	ask[int](p, "add", args{"files": p.shareExample("files/l*")})
	if got := p.named(); got != bare {
		t.Errorf("before resolve, %v is named, want %v as before", got, bare)
	}
	ask[bool](p, "resolve", nil)
	if got := p.named(); got < bare+0.5 {
		t.Errorf("after resolve, %v is named, and %v was before", got, bare)
	}
	ask[nothing](p, "remove", args{"names": []string{"logmill", "logmill.debug", "libcodec.so", "libcodec.so.debug"}})
	ask[bool](p, "resolve", nil)
	if got := p.named(); got != bare {
		t.Errorf("after the removal, %v is named, want %v", got, bare)
	}
}

func TestNamesakesAreNumberedAndCopiesLeftOut(t *testing.T) {
	p := newPage(t)
	for _, folder := range []string{"files", "slow", "files"} {
		p.drop(folder + "/perf.data")
	}
	if got := ask[map[uint32]string](p, "listedNames", nil); len(got) != 2 || got[1] != "perf.data" || got[2] != "perf.data (2)" {
		t.Errorf("got %v", got)
	}
}

func TestProgressNamesItsFileAndEnds(t *testing.T) {
	p := newPage(t)
	p.drop("files/*")
	if !slices.ContainsFunc(p.progress, func(step *progress) bool { return step != nil && step.File == "perf.data" }) {
		t.Errorf("no step was about perf.data")
	}
	if last := p.progress[len(p.progress)-1]; last != nil {
		t.Errorf("the last announcement is %v", last)
	}
}

func TestAViewHasItsRecordingReadUnlessPaused(t *testing.T) {
	p := newPage(t)
	p.drop("files/*")
	p.drop("slow/perf.data")
	slow := args{"recording": "perf.data (2)"}
	if ask[bool](p, "pause", nil) || !ask[bool](p, "pause", args{"loading": true}) {
		t.Error("pause takes effect only while there is work")
	}
	if _, err := p.try("summary", slow, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("while paused: got %v", err)
	}
	ask[bool](p, "resolve", nil)
	if ask[page.Summary](p, "summary", slow).Samples == 0 || len(p.statuses) != 1 {
		t.Errorf("after resolve: no samples, or %d announcements of the status", len(p.statuses))
	}
}

func TestColumnsTravelBesideTheJSON(t *testing.T) {
	p := newPage(t)
	p.drop("files/*")
	reply, err := p.try("flame", args{"pixels": 1000}, nil)
	if widths, _ := reply.Arrays["width"].([]float32); err != nil || len(widths) < 10 || widths[0] != 1 {
		t.Errorf("got the widths %v, and the error %v", widths, err)
	}
}

func TestAnExportGoesToTheOutput(t *testing.T) {
	p := newPage(t)
	for format, want := range map[string]string{"collector": "#!/", "folded": "logmill;"} {
		if format == "folded" { // the collector needs no recording
			p.drop("files/*")
		}
		var output strings.Builder
		reply, err := p.try("export", args{"format": format}, &output)
		if err != nil || !strings.Contains(output.String(), want) || !bytes.HasPrefix(reply.JSON, []byte(`"text/`)) {
			t.Errorf("%s: got %s, %v and %.40q", format, reply.JSON, err, output.String())
		}
	}
}

func TestABadCallSaysWhatIsWrong(t *testing.T) {
	p := newPage(t)
	for _, c := range []struct {
		name      string
		arguments args
		want      string
	}{
		{"dance", nil, `no call "dance"`},
		{"remove", args{"names": 1}, "the arguments of remove"},
		{"choose", args{"choices": args{"perf.data": args{"kernelSlide": "far"}}}, `the kernel slide "far"`},
		{"summary", nil, "no recording"},
	} {
		if _, err := p.try(c.name, c.arguments, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
}
