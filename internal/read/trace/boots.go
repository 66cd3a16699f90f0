package trace

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// A boot is the part of a log that one run of a kernel wrote.
type boot struct {
	firstLine        int
	release, buildID string
	crash            string
	slide            uint64
	hasSlide         bool
	reported         bool // it printed a stack
	ended            bool // and then its slide, which a kernel does as it dies
}

// boots divides a log into boots. When in doubt it starts a new one, which can cost names but never gives wrong ones.
type boots struct {
	all           []boot
	uptime        int32
	lastStackLine int
}

func (b *boots) current() *boot { return &b.all[len(b.all)-1] }

func (b *boots) start(line int) {
	b.all, b.uptime = append(b.all, boot{firstLine: max(line, b.current().firstLine)}), 0
}

func (b *boots) noteTime(line int, uptime int32) {
	const disorder = 5 // seconds by which the messages of one boot may be out of order
	if uptime == printed.NoUptime {
		return
	}
	if uptime < b.uptime-disorder {
		b.start(line)
	}
	b.uptime = uptime
}

// noteReport is called for each part of a kernel's report on a task.
func (b *boots) noteReport() {
	if b.current().ended {
		b.start(b.lastStackLine + 1)
	}
	b.current().reported = true
}

func (b *boots) noteCrash(heading string) {
	b.noteReport()
	b.current().crash = cmp.Or(b.current().crash, heading)
}

func (b *boots) noteBuild(release, buildID string) {
	if old := b.current(); differ(old.release, release) || differ(old.buildID, buildID) {
		b.start(b.lastStackLine + 1)
	}
	b.noteReport()
	now := b.current()
	now.release, now.buildID = cmp.Or(release, now.release), cmp.Or(buildID, now.buildID)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (b *boots) noteMessage(line int, message string) {
	if strings.HasPrefix(message, "-- Boot ") || strings.HasPrefix(message, "-- Reboot --") {
		b.start(line)
	} else if rest, ok := strings.CutPrefix(message, "Linux version "); ok {
		b.start(line)
		b.current().release, _ = textfile.Field(rest)
	} else if _, rest, ok := strings.Cut(message, "Kernel Offset: "); ok {
		word, _ := textfile.Field(rest)
		slide, isNumber := textfile.Hex(word)
		if !isNumber && word != "disabled" {
			return
		}
		if old := b.current(); old.hasSlide && old.slide != slide {
			b.start(line)
		}
		now := b.current()
		now.slide, now.hasSlide, now.ended = slide, true, now.reported
	}
}

func (b *boots) at(line int) int {
	return sort.Search(len(b.all), func(i int) bool { return b.all[i].firstLine > line }) - 1
}

// describe fills in the facts that are empty from the log of one boot.
func (b *boots) describe(facts *model.Facts) {
	for _, part := range b.all {
		facts.Crash, facts.KernelRelease = cmp.Or(facts.Crash, part.crash), cmp.Or(facts.KernelRelease, part.release)
	}
}

// apply makes one boot the recording's: the last that crashed, or else the last that has frames.
// A recording has one kernel and one slide, so the frames of other boots lose whatever would tie them to those.
func (b *boots) apply(r *model.Builder) {
	chosen := -1
	for _, location := range r.Locations {
		if location.Flags&model.InKernel == 0 {
			continue
		}
		if i := b.at(int(location.InputLine)); chosen < 0 || b.all[i].crash != "" || b.all[chosen].crash == "" {
			chosen = i
		}
	}
	if chosen < 0 {
		return
	}
	main := b.all[chosen]
	r.Facts.KernelRelease, r.Facts.Crash = main.release, cmp.Or(main.crash, r.Facts.Crash)
	if main.hasSlide {
		r.Kernel = model.KernelBase{Slide: main.slide, SlideFrom: finding.SlideFromLog}
	}
	for i, module := range r.Modules {
		if module.Kind == model.Kernel {
			r.Modules[i].BuildID = main.buildID
		}
	}

	reference := main
	if known := slices.IndexFunc(b.all, func(other boot) bool { return other.release != "" }); main.release == "" && known >= 0 {
		reference = b.all[known]
	}
	severalBuilds := slices.ContainsFunc(b.all, func(other boot) bool {
		return differ(other.release, reference.release) || differ(other.buildID, reference.buildID)
	})
	lost := 0
	for i := range r.Locations {
		location := &r.Locations[i]
		other := b.at(int(location.InputLine))
		if location.Flags&model.InKernel == 0 || other == chosen {
			continue
		}
		sameBuild := !severalBuilds || main.release != "" && b.all[other].release == main.release && !differ(b.all[other].buildID, main.buildID)
		if !detach(r, location, sameBuild) {
			lost++
		}
	}
	if lost > 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.SeveralBoots, At: int64(main.firstLine), Count: int64(lost)})
	}
}

// detach leaves a frame of another boot only its name. It reports whether that can still be looked up.
func detach(r *model.Builder, location *model.Location, sameBuild bool) bool {
	given := r.Givens[location.Given]
	if given.Symbol == "" && given.Calls == nil {
		location.Flags, location.Mapping = location.Flags|model.Foreign, 0
		return false
	}
	location.Address, location.Flags = 0, location.Flags|model.NoAddress
	if sameBuild {
		if mapping := r.Mappings[location.Mapping]; mapping.Start != 0 {
			location.Mapping = r.AddMapping(model.Mapping{Module: mapping.Module})
		}
		return true
	}
	if given.Calls == nil {
		given.Calls = []model.Call{{Symbol: given.Symbol}}
	}
	location.Given, location.Mapping = uint32(len(r.Givens)), 0 // frames that read the same share a Given
	r.Givens = append(r.Givens, model.Given{Calls: given.Calls})
	return false
}
