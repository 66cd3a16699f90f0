package perfscript

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// A frame is a line "ADDRESS NAME+0xOFF (MODULE)", and the line "FILE:LINE" that -F +srcline puts below it.
type frame struct {
	address    uint64
	call       model.Call
	offset     uint64
	hasOffset  bool
	module     string
	kernel     bool
	interrupts bool // the next frame
	inlined    bool // into the next frame
	hasGroup   bool // it ends with a module or "(inlined)"

	wasRoot, wasCalled bool // in some sample so far
}

func parseFrame(line string) (f frame, ok bool) {
	first, rest := textfile.Field(line)
	if f.address, ok = textfile.Hex(first); !ok {
		return f, false
	}
	rest, f.module, f.hasGroup = printed.CutGroup(rest, "()")
	if f.module == "inlined" {
		f.inlined = true
		rest, f.module, _ = printed.CutGroup(rest, "()")
	}
	if f.module == printed.Unknown {
		f.module = ""
	}
	f.kernel = printed.InKernel(f.address) || strings.HasPrefix(f.module, "[kernel.") || strings.HasPrefix(f.module, "/lib/modules/")
	if rest != printed.Unknown {
		f.call.Symbol, f.offset, f.hasOffset = printed.CutOffset(rest)
	}
	if rest, ok := strings.CutPrefix(f.call.Symbol, "{anonymous namespace}"); ok { // as symdrop's own export spells it
		f.call.Symbol = "(anonymous namespace)" + rest
	}
	if f.call.Symbol == "@plt" || strings.HasPrefix(f.call.Symbol, "*ABS*") { // perf 6.1 cannot name an ifunc's stub
		f.call.Symbol, f.offset, f.hasOffset = "", 0, false
	}
	f.interrupts = printed.Interrupts(f.call.Symbol)
	return f, true
}

// withoutEnd returns what is sure of a frame whose line stops early: its address, and its name if an offset follows that.
func (f frame) withoutEnd() frame {
	name, _, isWhole := strings.Cut(f.call.Symbol, "+0x")
	if !isWhole && !f.hasOffset {
		name = ""
	}
	return frame{address: f.address, call: model.Call{Symbol: name}, kernel: f.kernel, interrupts: f.interrupts}
}

// addPosition reads the line below a frame. Where perf has no position it prints something else there.
func (f *frame) addPosition(line string) {
	line, inlined := strings.CutSuffix(line, " (inlined)")
	f.inlined = f.inlined || inlined
	if file, number, ok := printed.CutPosition(line); ok && number > 0 && file != "??" {
		f.call.File, f.call.Line = file, number
	}
}

// addLocation adds the frames of one address: the calls inlined there, and then the function that holds them.
func (r *reader) addLocation(frames []frame, flags model.Flags) model.LocationID {
	outer := frames[len(frames)-1]
	location := model.Location{Address: outer.address, Flags: flags}
	if outer.hasOffset && outer.offset == 0 {
		location.Flags &^= model.Return
	}
	if outer.module == model.ForeignPath || strings.HasPrefix(outer.module, "[guest.") {
		location.Flags |= model.Foreign
	} else if outer.module != "" {
		module := match.UserModule(outer.module)
		if flags&model.InKernel != 0 {
			module = match.KernelModule(outer.module)
		}
		location.Mapping = r.AddMapping(model.Mapping{Module: r.AddModule(module)})
		if module.Kind == model.UserFile && strings.Contains(outer.module, ".so") && outer.address < lowestLibrary {
			r.relative = true
		}
	}
	if len(frames) == 1 && outer.call.Symbol == "" {
		return r.AddLocation(location.Address, location.Mapping, location.Flags)
	}

	var given model.Given
	if outer.hasOffset && !outer.inlined && printed.IsSymbol(outer.call.Symbol) && (outer.module != "" || flags&model.InKernel != 0) {
		given.Symbol, given.Offset, given.HasOffset = outer.call.Symbol, outer.offset, true
	}
	if given.Symbol == "" || len(frames) > 1 || outer.call.File != "" {
		for _, f := range frames {
			if f.call.Symbol == "" {
				f.call.Symbol = printed.Unknown
			}
			given.Calls = append(given.Calls, f.call)
		}
	}
	return r.AddGiven(location, given)
}

// lowestLibrary is an address below which no library is ever loaded.
const lowestLibrary = 0x400000

// placeUserFrames makes use of the addresses of user frames, if they are offsets in their files.
// Versions of perf differ in that, so it is known only once a library's frame has an address too low to be a real one.
func (r *reader) placeUserFrames() {
	if !r.relative || r.lowAbsolute {
		return
	}
	for i := range r.Locations {
		location := &r.Locations[i]
		module := r.Mappings[location.Mapping].Module
		if location.Mapping != 0 && r.Modules[module].Kind == model.UserFile && location.Address < 1<<32 {
			location.Mapping, location.Flags = r.AddMapping(printed.WholeFile(module)), location.Flags|model.NoAddress
		}
	}
}
