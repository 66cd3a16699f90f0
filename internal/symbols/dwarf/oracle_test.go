package dwarf

import (
	stddwarf "debug/dwarf"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
)

// An oracle answers from all the functions and rows that debug/dwarf finds, in the plainest way.
type oracle struct {
	data  *stddwarf.Data
	codes []oracleCode // outer ones first
	rows  []oracleRow
}

type oracleCode struct {
	span
	entry    *stddwarf.Entry
	callFile string
}

type oracleRow struct {
	span
	file string
	line int
}

func newOracle(t *testing.T, s *sample) *oracle {
	data, err := s.elf.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	o := &oracle{data: data}
	var files []*stddwarf.LineFile
	for r := data.Reader(); ; {
		e, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if e == nil {
			return o
		}
		switch e.Tag {
		case stddwarf.TagCompileUnit:
			files = o.addRows(t, e)
		case stddwarf.TagSubprogram, stddwarf.TagInlinedSubroutine:
			ranges, err := data.Ranges(e)
			if err != nil {
				t.Fatal(err)
			}
			code := oracleCode{entry: e}
			if index, ok := e.Val(stddwarf.AttrCallFile).(int64); ok {
				code.callFile = path.Clean(files[index].Name)
			}
			for _, r := range ranges {
				code.span = span{r[0], r[1]}
				o.codes = append(o.codes, code)
			}
		}
	}
}

func (o *oracle) addRows(t *testing.T, unit *stddwarf.Entry) []*stddwarf.LineFile {
	r, err := o.data.LineReader(unit)
	if err != nil {
		t.Fatal(err)
	}
	if r == nil {
		return nil
	}
	last := stddwarf.LineEntry{EndSequence: true}
	for next := last; r.Next(&next) == nil; last = next {
		if !last.EndSequence {
			o.rows = append(o.rows, oracleRow{span{last.Address, next.Address}, path.Clean(last.File.Name), last.Line})
		}
	}
	return r.Files()
}

func (o *oracle) name(e *stddwarf.Entry) string {
	const mipsLinkageName = 0x2007
	for _, attr := range []stddwarf.Attr{stddwarf.AttrLinkageName, mipsLinkageName} {
		if name, ok := e.Val(attr).(string); ok {
			return name
		}
	}
	for _, attr := range []stddwarf.Attr{stddwarf.AttrAbstractOrigin, stddwarf.AttrSpecification} {
		if offset, ok := e.Val(attr).(stddwarf.Offset); ok {
			r := o.data.Reader()
			r.Seek(offset)
			origin, _ := r.Next()
			return o.name(origin)
		}
	}
	name, _ := e.Val(stddwarf.AttrName).(string)
	return name
}

func (o *oracle) lookup(address uint64) (calls []model.Call) {
	var call model.Call
	row := slices.IndexFunc(o.rows, func(r oracleRow) bool { return address >= r.start && address < r.end })
	if row >= 0 {
		call = model.Call{File: o.rows[row].file, Line: o.rows[row].line}
	}
	for _, code := range slices.Backward(o.codes) {
		if address >= code.start && address < code.end {
			call.Symbol = o.name(code.entry)
			calls = append(calls, call)
			line, _ := code.entry.Val(stddwarf.AttrCallLine).(int64)
			call = model.Call{File: code.callFile, Line: int(line)}
		}
	}
	return calls
}

// relative drops the directory, which debug/dwarf joins in other ways.
func relative(calls []model.Call) string {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].File = path.Base(calls[i].File)
	}
	return describe(calls)
}

func agree(t *testing.T, s *sample) {
	o, all, shared := newOracle(t, s), s.addresses(), New(s, s)
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		addresses := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.SampledFrom(all), 1, 40).Draw(t, "addresses")))
		d := shared // whose index earlier lookups have grown
		if rapid.Bool().Draw(t, "fresh") {
			d = New(s, s)
		}
		found, err := d.Lookup(t.Context(), addresses)
		if err != nil || d.Damage() != nil {
			t.Fatal(err, d.Damage())
		}
		for i, address := range addresses {
			want := o.lookup(address)
			if len(want) == 0 && len(found[i]) == 1 && found[i][0].Symbol == "" {
				continue // padding, which has a line but no function
			}
			if compared += len(want); relative(found[i]) != relative(want) {
				t.Fatalf("%#x:\n got %s\nwant %s", address, relative(found[i]), relative(want))
			}
		}
	})
	if compared < 100 {
		t.Errorf("only %d calls were compared", compared)
	}
}

func TestAgreesWithDebugDwarf(t *testing.T) {
	for _, name := range []string{"gcc2", "gcc4", "gcc5", "gcc-i386", "gcc-lto", "clang5", "clang-s390x", "mixed"} {
		t.Run(name, func(t *testing.T) { agree(t, load(t, name+".elf")) })
	}
}

// The fixtures fit in one read. The Go runtime has megabytes in many units, which refer to each other.
func TestAgreesWithDebugDwarfOnTheGoRuntime(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-o", program, "../pcln/testdata/program.go")
	build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	agree(t, load(t, program))
}
