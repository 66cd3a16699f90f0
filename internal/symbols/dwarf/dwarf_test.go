package dwarf

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

var forms = map[string][]string{
	"gcc2": nil, "gcc4": nil, "gcc5": nil, "gcc-i386": nil, "gcc-dwarf64": nil, "gcc-lto": nil, "gcc-gc": nil, "gcc-icf": nil,
	"clang5": nil, "clang-dwarf64": nil, "clang-s390x": nil, "clang-gc": nil, "mixed": nil,
	"gcc-dwo": {"clang-dwp.dwp", "gcc-dwo-tax.dwo", "gcc-dwo-shop.dwo"}, "gcc-dwp": {"gcc-dwp.dwp"}, "clang-dwp": {"clang-dwp.dwp"},
	"dwz": {"dwz.common"}, "sup": {"sup.common"},
}

func stacksOf(t *testing.T, name string) []string {
	s := load(t, name+".elf", forms[name]...)
	d := New(s, s)
	stacks := s.stacks(t, d)
	if d.Damage() != nil || len(d.MissingSplitFiles()) > 0 {
		t.Errorf("%s: damage %v, missing %q", name, d.Damage(), d.MissingSplitFiles())
	}
	return stacks
}

func TestEveryFormHasTheInlinedCalls(t *testing.T) {
	const inlined = "_ZN4shop3mixEi /src/shop.h:5 < _ZNK4shop4Cart5weighEv /src/shop.h:11 < "
	for name := range forms {
		stacks := stacksOf(t, name)
		for _, want := range []string{inlined + "checkout /src/shop.cpp:22", inlined + "_ZN4shop3taxERKNS_4CartE /src/tax.cpp:13"} {
			if !slices.Contains(stacks, want) {
				t.Errorf("%s lacks %s; it has\n%s", name, want, strings.Join(slices.Compact(stacks), "\n"))
			}
		}
	}
}

// These have the same code as a form that debug/dwarf can check.
func TestFormsOfOneBuildAgree(t *testing.T) {
	for name, plain := range map[string]string{
		"gcc-dwarf64": "gcc5", "gcc-dwo": "gcc5", "gcc-dwp": "gcc4", "dwz": "gcc5", "sup": "gcc5",
		"clang-dwarf64": "clang5", "clang-dwp": "clang5",
	} {
		if got, want := stacksOf(t, name), stacksOf(t, plain); !slices.Equal(got, want) {
			t.Errorf("%s:\n%s\n%s:\n%s", name, strings.Join(slices.Compact(got), "\n"), plain, strings.Join(slices.Compact(want), "\n"))
		}
	}
}

func TestDiscardedFunctionsCoverNothing(t *testing.T) {
	for _, name := range []string{"gcc-gc", "clang-gc"} {
		for _, stack := range stacksOf(t, name) {
			if strings.Contains(stack, "unused") || strings.Contains(stack, "shop.cpp:8") {
				t.Fatalf("%s: %s", name, stack)
			}
		}
	}
}

func TestFoldedFunctionsKeepTheirOwnLines(t *testing.T) {
	folded := slices.DeleteFunc(slices.Compact(stacksOf(t, "gcc-icf")), func(stack string) bool {
		return !strings.HasPrefix(stack, "_Z3neti") && !strings.HasPrefix(stack, "_Z5grossi")
	})
	if want := []string{"_Z5grossi /src/tax.cpp:9", "_Z5grossi /src/tax.cpp:10"}; !slices.Equal(folded, want) {
		t.Errorf("got %q, want %q", folded, want)
	}
}

func TestUnitsAreFoundWithoutAranges(t *testing.T) {
	s := load(t, "gcc5.elf")
	delete(s.sections, ".debug_aranges")
	got := s.stacks(t, New(s, s))
	if !slices.Equal(got, stacksOf(t, "gcc5")) || !slices.Contains(got, "note /src/shop.cpp:14 < checkout /src/shop.cpp:25") {
		t.Errorf("the stacks differ, or lack the cold part of checkout:\n%s", strings.Join(slices.Compact(got), "\n"))
	}
}

func TestCallsWithoutLinkageNamesAreQualified(t *testing.T) {
	for _, name := range []string{"gcc2", "gcc-lto", "gcc-dwo", "dwz"} {
		s := load(t, name+".elf", forms[name]...)
		found, _ := New(s, s).Lookup(t.Context(), s.addresses())
		want := []string{"(anonymous namespace)::note", "checkout::{lambda}::operator()", ""}
		if !slices.ContainsFunc(found, func(calls []model.Call) bool {
			return slices.EqualFunc(calls, want, func(c model.Call, name string) bool { return c.Name == name })
		}) {
			t.Errorf("%s has no calls named %q", name, want)
		}
	}
}

func TestNestedFunction(t *testing.T) {
	s := load(t, "structs5.elf")
	if stacks := s.stacks(t, New(s, s)); !slices.Contains(stacks, "nested /src/structs.c:17") {
		t.Error(slices.Compact(stacks))
	}
}

func TestWithoutTheDwzFileCallersKeepTheirLines(t *testing.T) {
	s := load(t, "dwz.elf")
	d := New(s, s)
	whole := stacksOf(t, "dwz")
	for i, got := range s.stacks(t, d) {
		if strings.Contains(whole[i], "shop.h") && (strings.Contains(got, "shop.h") || !strings.HasSuffix(got, whole[i][len(whole[i])-7:])) {
			t.Fatalf("got %s for %s", got, whole[i])
		}
	}
	s.companions = []*sample{load(t, "dwz.common")}
	if !slices.Equal(s.stacks(t, d), whole) {
		t.Error("the file was not used when it came later")
	}
}

func TestMissingSplitFileIsAskedFor(t *testing.T) {
	s := load(t, "gcc-dwo.elf", "gcc-dwo-shop.dwo", "gcc-dwp.dwp")
	d := New(s, s)
	if stacks := s.stacks(t, d); !slices.Contains(stacks, " /src/tax.cpp:14") || !slices.Equal(d.MissingSplitFiles(), []string{"gcc-dwo-tax.dwo"}) {
		t.Errorf("missing %q, with\n%s", d.MissingSplitFiles(), strings.Join(slices.Compact(stacks), "\n"))
	}
	s.companions = append(s.companions, load(t, "gcc-dwo-tax.dwo"))
	if !slices.Equal(s.stacks(t, d), stacksOf(t, "gcc5")) || len(d.MissingSplitFiles()) > 0 {
		t.Error("the file was not used when it came later")
	}
}

func TestDamageCostsOneUnit(t *testing.T) {
	s := load(t, "gcc5.elf")
	s.sections[".debug_info"][4] = 9
	d := New(s, s)
	stacks := strings.Join(s.stacks(t, d), "\n")
	if err := d.Damage(); err == nil || !strings.Contains(err.Error(), ".debug_info at offset 0x6: DWARF version 9") {
		t.Errorf("damage: %v", err)
	}
	if strings.Contains(stacks, "shop.cpp") || !strings.Contains(stacks, "_Z3neti /src/tax.cpp:5") {
		t.Error(stacks)
	}
}

func TestLargeStringSectionIsReadInPart(t *testing.T) {
	s := load(t, "clang5.elf")
	s.sections[".debug_str"] = append(s.sections[".debug_str"], make([]byte, 2*keptBlocks*blockSize)...)
	if !slices.Equal(s.stacks(t, New(s, s)), stacksOf(t, "clang5")) || s.bytesRead.Load() > 4*blockSize {
		t.Errorf("the stacks differ, or %d bytes were too many to read", s.bytesRead.Load())
	}
}

// Thousands of tiny units alternate between two huge tables of abbreviations.
func TestSharedTablesCannotMakeTheWorkQuadratic(t *testing.T) {
	s := &sample{code: []span{{0x1000, 0x1001}}, sections: map[string][]byte{}}
	var table []byte
	for code := range uint64(20000) {
		table = append(binary.AppendUvarint(table, code+1), 0x11, 0, 0, 0)
	}
	s.sections[".debug_abbrev"] = slices.Concat(table, []byte{0}, table, []byte{0})
	var info []byte
	for i := range 50000 {
		info = binary.LittleEndian.AppendUint32(append(info, 8, 0, 0, 0, 4, 0), uint32(i%2*(len(table)+1)))
		info = append(info, 8, 1)
	}
	s.sections[".debug_info"] = info
	d := New(s, s)
	if s.stacks(t, d); !errors.Is(d.Damage(), errOverBudget) {
		t.Errorf("damage: %v", d.Damage())
	}
}

// An entry of a byte or two takes 40 in memory, and a compressed section may be a thousand times its stored size.
func TestHugeListsOfFilesAreRefused(t *testing.T) {
	const count = 2 << 20
	le, opcodes := binary.LittleEndian, []byte{1, 1, 1, 0, 1, 1}
	for name, parts := range map[string][][]byte{
		"DWARF 4's folders": {{4, 0, 0, 0, 0, 0}, opcodes, bytes.Repeat([]byte("a\x00"), count), {0, 0}},
		"DWARF 4's files":   {{4, 0, 0, 0, 0, 0}, opcodes, {0}, bytes.Repeat([]byte("a\x00\x00\x00\x00"), count), {0}},
		"DWARF 5":           {{5, 0, 8, 0, 0, 0, 0, 0}, opcodes, {1, columnPath, byte(formString)}, binary.AppendUvarint(nil, count), make([]byte, count+2)},
	} {
		s, table := load(t, "gcc5.elf"), slices.Concat(parts...)
		le.PutUint32(table[len(parts[0])-4:], uint32(len(table)-len(parts[0])))
		s.sections[".debug_line"] = append(le.AppendUint32(nil, uint32(len(table))), table...)
		d := New(s, s)
		if _, err := d.Lookup(t.Context(), []uint64{le.Uint64(s.sections[".debug_aranges"][16:])}); err != nil || !strings.Contains(fmt.Sprint(d.Damage()), "lists more than") {
			t.Errorf("%s: %v, damage: %v", name, err, d.Damage())
		}
	}
}

func TestCancelledLookupCanBeRepeated(t *testing.T) {
	for _, name := range []string{"mixed", "dwz", "gcc-dwo"} {
		want := stacksOf(t, name)
		for checks := int64(1); ; checks++ {
			s := load(t, name+".elf", forms[name]...)
			d := New(s, s)
			ctx, cancel := context.WithCancel(t.Context())
			var seen atomic.Int64
			_, err := d.Lookup(task.WithHooks(ctx, task.Hooks{Yield: func() {
				if seen.Add(1) == checks {
					cancel()
				}
			}}), s.addresses())
			cancel()
			if !slices.Equal(s.stacks(t, d), want) || d.Damage() != nil {
				t.Fatalf("%s: the stacks differ after cancelling at check %d; damage: %v", name, checks, d.Damage())
			}
			if err == nil {
				break
			}
		}
	}
}

func TestStruct(t *testing.T) {
	want := map[string]uint64{"state": 0, "mem": 8, "mem.base": 8, "mem.size": 16, "count": 24, "low": 24, "high": 26, "more": 32}
	for _, name := range []string{"structs2.elf", "structs5.elf"} {
		s := load(t, name)
		d := New(s, s)
		if got, err := d.Struct(t.Context(), "module"); err != nil || got == nil || got.Size != 64 || !maps.Equal(got.Offsets, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
		if got, err := d.Struct(t.Context(), "absent"); got != nil || err != nil {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

// FuzzSections replaces one section of a form, or of its last companion.
func FuzzSections(f *testing.F) {
	type target struct {
		program, holder *sample
		section         string
	}
	var targets []target
	for _, name := range append(slices.Sorted(maps.Keys(forms)), "structs2") {
		program := load(f, name+".elf", forms[name]...)
		for _, holder := range append([]*sample{program}, program.companions[max(len(program.companions)-1, 0):]...) {
			for _, section := range slices.Sorted(maps.Keys(holder.sections)) {
				if strings.HasPrefix(section, ".debug_") && !strings.Contains(section, "loc") && !strings.Contains(section, "pub") {
					f.Add(uint16(len(targets)), bytes.Clone(holder.sections[section]))
					targets = append(targets, target{program, holder, section})
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, data []byte) {
		target := targets[int(which)%len(targets)]
		original := target.holder.sections[target.section]
		defer func() { target.holder.sections[target.section] = original }()
		target.holder.sections[target.section] = data
		d := New(target.program, target.program)
		found, err := d.Lookup(t.Context(), target.program.addresses())
		if err != nil {
			t.Fatal(err)
		}
		for _, calls := range found {
			if len(calls) > 0 && slices.ContainsFunc(calls[:len(calls)-1], func(c model.Call) bool { return c.Symbol == "" }) {
				t.Fatalf("an inlined call has no name: %s", describe(calls))
			}
		}
		if _, err := d.Struct(t.Context(), "module"); err != nil {
			t.Fatal(err)
		}
	})
}
