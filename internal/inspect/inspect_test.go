package inspect_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/session"
)

// The builds of testdata/values.cpp: GCC -O2 with DWARF 5, Clang -O0 with DWARF 4, and GCC -O2 for arm64.
var builds = []string{"gcc", "clang", "arm64"}

func fixture(t testing.TB, build string) (core, program []byte) {
	core, coreErr := os.ReadFile("testdata/" + build + ".core")
	program, programErr := os.ReadFile("testdata/" + build + ".elf")
	if err := cmp.Or(coreErr, programErr); err != nil {
		t.Fatal(err)
	}
	return core, program
}

func tryOpen(t testing.TB, core, program []byte) (*session.Result, error) {
	s := session.New(source.Heap{})
	if err := s.Add(t.Context(), []catalog.Input{{Name: "core", Data: bytes.NewReader(core)}, {Name: "values", Data: bytes.NewReader(program)}}); err != nil {
		t.Fatal(err)
	}
	return s.Open(t.Context(), "core", session.Choices{})
}

func open(t *testing.T, build string) *session.Result {
	core, program := fixture(t, build)
	r, err := tryOpen(t, core, program)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func spell(v model.Variable) string {
	switch {
	case v.Text != nil:
		return *v.Text
	case v.Length != nil:
		return fmt.Sprint(*v.Length, " elements")
	}
	return v.Value + string(v.Reason)
}

// variables returns those of the crashed thread as "function.name", and their members as "function.name.member".
func variables(t testing.TB, r *session.Result) map[string]model.Variable {
	p, all := r.Profile, map[string]model.Variable{}
	for depth, place := range p.Stacks.Locations(p.Samples.At(0).Stack) {
		values, err := r.Inspector.Values(t.Context(), 0, depth)
		if err != nil {
			t.Fatal(err)
		}
		for i, call := range values.Calls {
			function, _, _ := strings.Cut(p.Functions[p.Places[place].Frames[i].Function].Name, "(")
			for _, v := range call {
				all[function+"."+v.Name] = v
				for _, member := range v.Members {
					all[function+"."+v.Name+"."+member.Name] = member
				}
			}
		}
	}
	return all
}

// The values are those that gdb 13 prints when testdata/make.sh runs.
func TestVariablesAreGDBs(t *testing.T) {
	common := map[string]string{
		"crash.units": "8", "forget.passed": "12", "show.count": "3", "show.squares": "3 elements", "show.squares.[2]": "4", "show.grid": "2 elements",
		"show.order.name": "widget", "show.order.Named::id": "1", "show.order.id": "2", "show.order.count": "3", "show.order.fragile": "1",
		"show.order.discount": "-15", "show.order.color": "Blue", "show.order.price": "1.5", "show.ring.value": "1", "show.shared.value": "1",
		"show.text": "some text", "show.numbers": "250 elements", "show.wide": "-8264141345021879123968", "show.precise": "0.1",
		"show.wild": "0x123456789000", "show.unbuilt": "inconsistent", "show.reversed": "inconsistent", "_start.second.value": "2",
	}
	own := map[string]map[string]string{
		"gcc":   {"crash.calls": "47", "forget.lost": "optimized-out", "forget.rate": "optimized-out", "forward.units": "optimized-out"},
		"clang": {"store.doubled": "16", "crash.pair.key": "7", "crash.pair.share": "0.25", "forward.units": "7", "forget.rate": "0.75"},
		"arm64": {"crash.calls": "40", "forget.lost": "optimized-out", "forget.rate": "0.75"},
	}
	for _, build := range builds {
		got := variables(t, open(t, build))
		for _, wanted := range []map[string]string{common, own[build]} {
			for name, want := range wanted {
				if spell(got[name]) != want {
					t.Errorf("%s: %s is %q, want %q", build, name, spell(got[name]), want)
				}
			}
		}
	}
}

func TestCauseAndTailCall(t *testing.T) {
	for _, build := range builds {
		p := open(t, build).Profile
		if cause := p.Threads[0].Cause; !strings.HasPrefix(cause.Summary, "Null pointer: SIGSEGV at 0x0") || cause.Instruction == "" {
			t.Errorf("%s: got %+v", build, cause)
		}
		caller := p.Places[p.Stacks.Locations(p.Samples.At(0).Stack)[1]]
		if name := p.Functions[caller.Frames[0].Function].Name; name != "forward(int)" || (caller.Flags&model.TailCall != 0) == (build == "clang") {
			t.Errorf("%s: the caller is %s, with the flags %v", build, name, caller.Flags)
		}
	}
}

func TestACallerLacksTheRegistersThatItsCalleeMayOverwrite(t *testing.T) {
	r := open(t, "gcc")
	for depth, hasRDI := range map[int]bool{0: true, 2: false} {
		values, _ := r.Inspector.Values(t.Context(), 0, depth)
		if got := fmt.Sprint(values.Registers); strings.Contains(got, "rdi") != hasRDI || !strings.Contains(got, "rbx") {
			t.Errorf("frame %d has %s", depth, got)
		}
	}
}

func TestAListOpensRoundItsCycle(t *testing.T) {
	r := open(t, "gcc")
	handle, got := variables(t, r)["show.ring"].Handle, ""
	for range 5 {
		members, _, err := r.Inspector.Members(t.Context(), handle, 0)
		if err != nil || len(members) != 2 {
			t.Fatal(members, err)
		}
		handle, got = members[0].Handle, got+members[1].Value
	}
	if got != "12121" {
		t.Errorf("got %s", got)
	}
}

func TestGlobalsAndMemory(t *testing.T) {
	for _, build := range builds {
		in := open(t, build).Inspector
		for name, want := range map[string]string{"seven": "7", "quarter": "0.25", "shop::stock": "250 elements"} {
			if found, err := in.Globals(t.Context(), name); err != nil || len(found) != 1 || spell(found[0]) != want {
				t.Errorf("%s: %s is %+v, %v", build, name, found, err)
			}
		}
		if got := fmt.Sprint(in.Memory(0x400000-1, 3)); got != "[-1 127 69]" {
			t.Errorf("%s: got %s", build, got)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, build := range builds {
		core, program := fixture(f, build)
		f.Add(core, program)
	}
	f.Fuzz(func(t *testing.T, core, program []byte) {
		r, err := tryOpen(t, core, program)
		if err != nil || r.Inspector == nil || len(r.Dump.Threads) == 0 || len(r.Profile.Stacks.Locations(r.Profile.Samples.At(0).Stack)) > 64 {
			return
		}
		for _, v := range variables(t, r) {
			if v.Handle != 0 {
				_, _, _ = r.Inspector.Members(t.Context(), v.Handle, 0) // any error will do, but no panic
			}
		}
		_, _ = r.Inspector.Globals(t.Context(), "stock")
	})
}
