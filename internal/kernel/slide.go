package kernel

import (
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// symbolSource is a vmlinux or a symbol list, in its own addresses.
type symbolSource interface {
	address(name string) (uint64, bool) // of the one symbol of that name
	inCode(address uint64) bool
	linked() bool // whether these are surely the addresses that the kernel was linked at
}

type imageSymbols struct{ *match.Object }

func (s imageSymbols) address(name string) (uint64, bool) {
	if found := s.Symbols(name); len(found) == 1 {
		return found[0].Address, true
	}
	return 0, false
}

func (s imageSymbols) inCode(address uint64) bool { return s.InCode(address) }
func (s imageSymbols) linked() bool               { return true }

type listSymbols struct{ *procfs.SymbolList }

func (s listSymbols) address(name string) (uint64, bool) {
	if found := s.Find(name, ""); len(found) == 1 {
		return found[0].Address, true
	}
	return 0, false
}

func (s listSymbols) inCode(address uint64) bool {
	_, ok := s.At(address)
	return ok
}

// usualBases are where x86-64, and arm64 in its several layouts, link _text.
var usualBases = []uint64{0xffffffff81000000, 0xffff800080000000, 0xffff800008000000, 0xffff800010000000}

func (s listSymbols) linked() bool {
	text, _ := s.address("_text")
	return slices.Contains(usualBases, text)
}

// A shift is what to add to a file's addresses to get the recorded ones.
type shift struct {
	by      uint64
	known   bool
	assumed bool // nothing confirms it but that the addresses fall into code
	how     finding.Finding
}

// evidence is all that bears on where the recorded kernel lay.
type evidence struct {
	model.KernelBase
	extent    uint64            // from the anchor to the end of perf's mapping, if that is the kernel's true end
	starts    map[string]uint64 // functions that a trace shows with both name and address
	addresses []uint64          // the kernel addresses that have no name
}

func (k *Kernel) evidence(loose []model.LocationID) evidence {
	e := evidence{KernelBase: k.bound.Recording.Kernel, starts: map[string]uint64{}}
	if e.End > e.AnchorAddress {
		e.extent = e.End - e.AnchorAddress
	}
	for _, id := range loose {
		location, given := k.bound.Location(id), k.bound.Given(id)
		switch {
		case location.Flags&model.NoAddress != 0:
		case given.HasOffset && given.Symbol != "":
			e.starts[given.Symbol] = location.Address - given.Offset
		case e.Anchor == "":
			e.addresses = append(e.addresses, location.Lookup())
		}
	}
	return e
}

// withSlide returns only the slide that the user gave, if there is one.
func (e evidence) withSlide(slide *uint64) evidence {
	if slide == nil {
		return e
	}
	return evidence{KernelBase: model.KernelBase{Slide: *slide, SlideFrom: finding.SlideFromUser}}
}

// shiftOf finds how far the recorded kernel lay from a file's addresses, by the best evidence there is.
func (e evidence) shiftOf(symbols symbolSource, file string) shift {
	if e.Anchor != "" {
		if address, ok := symbols.address(e.Anchor); ok {
			return shift{by: e.AnchorAddress - address, known: true, how: finding.Finding{Kind: finding.SlideFromAnchor, Text: e.Anchor, File: file}}
		}
		// arm64's kallsyms has no _text. If its _stext lies just behind the recorded _text, it is of the same boot.
		if start, ok := symbols.address("_stext"); ok && e.Anchor == "_text" && start-e.AnchorAddress <= 64<<10 {
			return shift{known: true, how: finding.Finding{Kind: finding.SlideFromNearby, File: file}}
		}
		return shift{}
	}
	if e.SlideFrom != "" && symbols.linked() {
		return shift{by: e.Slide, known: true, how: finding.Finding{Kind: e.SlideFrom}}
	}
	if by, ok := e.vote(symbols); ok {
		return shift{by: by, known: true, how: finding.Finding{Kind: finding.SlideFromFrames, File: file}}
	}
	if text, ok := symbols.address("_text"); ok && e.SlideFrom != "" && text>>31 == usualBases[0]>>31 {
		return shift{by: usualBases[0] + e.Slide - text, known: true, how: finding.Finding{Kind: e.SlideFrom, File: file}}
	}
	if len(e.starts) == 0 && e.fallsInCode(symbols) {
		return shift{known: true, assumed: true, how: finding.Finding{Kind: finding.SlideFromFile, File: file}}
	}
	return shift{}
}

// vote returns the shift on which most of a trace's named addresses agree.
func (e evidence) vote(symbols symbolSource) (by uint64, ok bool) {
	votes, total := map[uint64]int{}, 0
	for name, start := range e.starts {
		if address, ok := symbols.address(name); ok {
			votes[start-address]++
			total++
		}
	}
	for by, count := range votes {
		if 2*count > total && by%pageSize == 0 {
			return by, true
		}
	}
	return 0, false
}

// fallsInCode reports whether nearly all addresses near the kernel lie in its code as they are. Those far off may be modules'.
func (e evidence) fallsInCode(symbols symbolSource) bool {
	const near = 64 << 20
	start, _ := symbols.address("_stext")
	inside, outside := 0, 0
	for _, address := range e.addresses {
		if symbols.inCode(address) {
			inside++
		} else if address-start+near < 2*near {
			outside++
		}
	}
	return inside > 20*outside
}

// settleSlide places the vmlinux, lets it and the list vouch for each other, and records the result.
func (k *Kernel) settleSlide(e evidence) {
	decided, linked := k.listShift, k.list != nil && listSymbols{k.list}.linked()
	if k.module.Object != nil {
		image := imageSymbols{k.module.Object}
		k.imageShift = e.shiftOf(image, k.module.ELF[0].Name)
		if k.list != nil && differingSymbol(image, listSymbols{k.list}) == "" {
			inImage, okImage := image.address("_stext")
			inList, okList := listSymbols{k.list}.address("_stext")
			sure := k.imageShift.known && !k.imageShift.assumed
			switch {
			case !okImage || !okList:
			case sure:
				k.listShift = shift{by: inImage + k.imageShift.by - inList, known: true, how: k.imageShift.how}
			case k.listShift.known:
				k.imageShift = k.listShift
				k.imageShift.by += inList - inImage
				k.bound.Uses.Set(k.listFile, match.Use{Used: true, Note: finding.Finding{Kind: finding.ListGivesSlide}})
			}
		} else if k.list != nil && k.module.Match == model.ByName && k.unslid() {
			k.bound.Withdraw(k.module, model.BuildIDMismatch, finding.Finding{Kind: finding.OtherThanList, File: k.module.ELF[0].Name, Other: k.listFile.Name})
			k.imageShift = shift{}
		}
		if k.imageShift.known {
			decided, linked = k.imageShift, true
		}
	}
	k.bound.Profile.Slide = model.Slide{Known: decided.known && linked, How: decided.how}
	switch {
	case k.bound.Profile.Slide.Known:
		k.bound.Profile.Slide.Offset = decided.by
	case e.SlideFrom != "":
		k.bound.Profile.Slide = model.Slide{Known: true, Offset: e.Slide, How: finding.Finding{Kind: e.SlideFrom}}
	case e.Anchor == "_text" && e.AnchorAddress>>31 == usualBases[0]>>31:
		k.bound.Profile.Slide = model.Slide{Known: true, Offset: e.AnchorAddress - usualBases[0], How: finding.Finding{Kind: finding.SlideFromUsualBase}}
	}
	if decided.assumed {
		k.bound.Profile.Warnings.Add(finding.Finding{Kind: finding.SlideAssumed, Parts: finding.List{decided.how}})
	}
}
