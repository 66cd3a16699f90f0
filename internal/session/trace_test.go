package session

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

// shopCalls are where the calls of the program "shop" return to, from its first byte. Each is in a function of its own.
var shopCalls = []uint64{0x1124, 0x1258, 0x138c, 0x14c4, 0x15f8}

const (
	shopStack = "price add order serve handle main"
	fixedAt   = 0x400000
	loadedAt  = 0x55d0c3a4b000
)

// shop returns a program that is linked at some address, and whose calls a change has moved on by some bytes.
func shop(machine elf.Machine, linkedAt, moved uint64) elftest.File {
	nop, call := "\x90", "\xe8\x00\x01\x00\x00"
	if machine == elf.EM_AARCH64 {
		nop, call = "\x1f\x20\x03\xd5", "\x40\x00\x00\x94"
	}
	text := elftest.Text(linkedAt+0x1000, 0)
	text.Offset, text.Data = 0x1000, []byte(strings.Repeat(nop, 0x2000/len(nop)))
	for _, end := range shopCalls {
		copy(text.Data[end+moved-0x1000-uint64(len(call)):], call)
	}
	header := elftest.Section{Name: ".interp", Flags: elf.SHF_ALLOC, Address: linkedAt + 0x300, Offset: 0x300, Size: 16}
	f := elftest.File{Machine: machine, Sections: []elftest.Section{header, text}}
	if linkedAt != 0 {
		f.Type = elf.ET_EXEC
	}
	for i, name := range strings.Fields(shopStack) {
		f.Symbols = append(f.Symbols, elftest.Func(name, linkedAt+0x1000+0x100*uint64(i), 0x100))
	}
	return f
}

// crashIn writes a stack of shop in a format that is given the index, the address and the offset. The first frame is exact.
func crashIn(format string, bias uint64, frames int) []byte {
	var text []byte
	for i, offset := range append([]uint64{0x1010}, shopCalls...)[:frames] {
		text = fmt.Appendf(text, format+"\n", i, bias+offset, offset)
	}
	return text
}

func gdbCrash(bias uint64, frames int) []byte {
	return crashIn("#%[1]d  %#016[2]x in ?? ()", bias, frames)
}

func TestAddressesWithoutAModuleArePlaced(t *testing.T) {
	for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		fixed, movable := shop(machine, fixedAt, 0).Bytes(), shop(machine, 0, 0).Bytes()
		for name, c := range map[string]files{
			"not position-independent": {"bt": gdbCrash(fixedAt, 6), "shop": fixed, "other": shop(machine, fixedAt, 8).Bytes()},
			"the only base":            {"bt": gdbCrash(loadedAt, 6), "shop": movable, "other": shop(machine, 0, 8).Bytes()},
			"stepped back":             {"bt": gdbCrash(loadedAt-1, 6), "shop": movable},
			"a module and no base":     {"bt": crashIn("#%[1]d %#[2]x in ?? () from /opt/shop", loadedAt, 6), "shop": movable},
			"offsets from the start":   {"bt": crashIn(" %[1]d  shop + %#[3]x", 0, 6), "shop": fixed},
		} {
			t.Run(fmt.Sprint(machine, name), func(t *testing.T) {
				p := c.profile(t)
				wantStacks(t, p, shopStack)
				wantText(t, new(moduleOf(t, p, "shop")).Unverified().String(), "by name")
			})
		}
	}
}

func TestShortStacksNeedMoreThanLuck(t *testing.T) {
	movable := shop(elf.EM_X86_64, 0, 0).Bytes()
	short := string(gdbCrash(loadedAt, 2))
	p := files{"bt": []byte(short), "shop": movable}.profile(t)
	wantStacks(t, p, "[no-mapping] [no-mapping]")
	wantText(t, p.Warnings.String(), "/proc/PID/maps", "info proc mappings")

	for name, beside := range map[string]files{
		"gdb's mappings":     {"bt": []byte(short + "0x55d0c3a4c000 0x55d0c3a4e000 0x2000 0x1000 /opt/shop\n")},
		"gdb's libraries":    {"bt": []byte(short), "libs": []byte("From To Syms Read Shared Object Library\n0x000055d0c3a4c000  0x000055d0c3a4e000  Yes (*)  /opt/shop\n")},
		"a frame's name":     {"bt": []byte("/opt/shop(?+0x0) [0x55d0c3a4c010]\n/opt/shop(add+0x24) [0x55d0c3a4c124]\n")},
		"a frame's offset":   {"bt": []byte("0: [0x55d0c3a4c010]\n1: /opt/shop(+0x1124) [0x55d0c3a4c124]\n")},
		"a map behind dates": {"bt": []byte(short + "Mar  3 09:15:01 db1 shop[77]: 55d0c3a4c000-55d0c3a4e000 r-xp 00001000 08:01 10 /opt/shop\n")},
	} {
		beside["shop"] = movable
		t.Run(name, func(t *testing.T) { wantStacks(t, beside.profile(t), "price add") })
	}
	wantStacks(t, files{"bt": append([]byte(short), gdbCrash(loadedAt, 6)...), "shop": movable}.profile(t), "price add", shopStack)
}

func TestAnotherProgramPlacesNothing(t *testing.T) {
	const unnamed = "[no-mapping] [no-mapping] [no-mapping] [no-mapping] [no-mapping] [no-mapping]"
	twin := shop(elf.EM_X86_64, fixedAt, 0)
	twin.Symbols[0].Name = "cost"
	for want, c := range map[string]files{
		"5 of 5 return addresses follow no call": {"bt": gdbCrash(fixedAt, 6), "shop": shop(elf.EM_X86_64, fixedAt, 8).Bytes()},
		"Both shop and twin fit":                 {"bt": gdbCrash(fixedAt, 6), "shop": shop(elf.EM_X86_64, fixedAt, 0).Bytes(), "twin": twin.Bytes()},
		"Nothing says which file holds 6":        {"bt": gdbCrash(loadedAt, 6), "shop": shop(elf.EM_X86_64, 0, 8).Bytes()},
	} {
		p := c.profile(t)
		wantStacks(t, p, unnamed)
		wantText(t, p.Warnings.String(), want)
	}
}

func TestTwoBasesThatFitPlaceNothing(t *testing.T) {
	f := shop(elf.EM_X86_64, 0, 0)
	copy(f.Sections[1].Data[0x1000:], f.Sections[1].Data)
	p := files{"bt": crashIn("#%[1]d %#[2]x in ?? () from /opt/shop", loadedAt, 6), "shop": f.Bytes()}.profile(t)
	wantStacks(t, p, strings.TrimSpace(strings.Repeat("[no-mapping] ", 6)))
	wantText(t, p.Warnings.String(), "Nothing says where shop was loaded")
}

func TestSegfaultLineOfAnOlderKernel(t *testing.T) {
	const line = "shop[77]: segfault at 8 ip 000055d0c3a4c210 sp 00007ffe00000010 error 4 in shop[55d0c3a4c000+%x]\n"
	movable := shop(elf.EM_X86_64, 0, 0).Bytes()
	p := files{"dmesg": fmt.Appendf(nil, line, 0x2000), "shop": movable}.profile(t)
	wantStacks(t, p, "order")
	wantText(t, p.Threads[0].Cause.String(), "SIGSEGV at 0x8")
	wantStacks(t, files{"dmesg": fmt.Appendf(nil, line, 0x7000), "shop": movable}.profile(t), "[no-mapping]")
}

func TestFrameAfterASignalTrampolineIsExact(t *testing.T) {
	const text = "./shop(+0x1124)[0x55d0c3a4c124]\n/lib/libc.so.6(+0x1050)[0x7f0000001050]\n./shop(+0x1200)[0x55d0c3a4c200]\n./shop(+0x138c)[0x55d0c3a4c38c]\n"
	dropped := files{"log": []byte(text), "shop": shop(elf.EM_X86_64, 0, 0).Bytes()}
	wantStacks(t, dropped.profile(t), "add [no-file] order serve")

	libc := elftest.Library("", elftest.Func("sigaction", 0x1000, 0x50), elftest.Func("restore", 0x1050, 0x10))
	libc.Sections[0].Size, libc.Sections[0].Data = 0, []byte(strings.Repeat("\x90", 0x50)+"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"+strings.Repeat("\x90", 7))
	libc.Sections = append([]elftest.Section{shop(elf.EM_X86_64, 0, 0).Sections[0]}, libc.Sections...) // offsets count from the first segment
	dropped["libc.so.6"] = libc.Bytes()
	wantStacks(t, dropped.profile(t), "add restore order serve")
}

func TestAModuleIDInTheTraceCoversTheRIPLine(t *testing.T) {
	const oops = "RIP: 0010:leaf+0x4/0x17 [demo]\nCall Trace:\n middle+0x9/0x17 [demo 0123456789abcdef0123456789abcdef01234567]\n"
	p := files{"oops": []byte(oops)}.profile(t)
	if leaf := p.Places[p.Stacks.Locations(0)[0]]; p.Modules[leaf.Module].BuildID == "" {
		t.Errorf("got %+v", p.Modules)
	}
}

func TestTextWithoutAStackSaysWhatOneIs(t *testing.T) {
	s := files{"notes.txt": []byte("It crashed again on Monday.\n")}.session(t)
	_, err := s.Profile(t.Context(), "", Choices{})
	if !errors.Is(err, ErrNoRecording) {
		t.Fatal(err)
	}
	wantText(t, err.Error(), "A stack is a run of lines")
	wantText(t, statusOf(t, s, "notes.txt").Note, "holds no stack", "A stack is a run of lines")
}
