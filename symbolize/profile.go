package symbolize

import (
	"context"
	"iter"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/listing"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Profile is a recording with names. It never changes, and is safe for concurrent use.
type Profile struct {
	session *Session
	named   *model.Profile
	code    listing.Files
	whole   *model.Profile // with the frames of tail calls and all of a kernel dump, which some exports show
	tasks   bool
	refused *finding.List // these two are pointers so that a Profile stays comparable
	query   *view.Query
}

// Name returns the name of the recording, which is one of Session.Recordings, or like "case/5 recordings" after Merge.
func (p *Profile) Name() string { return p.named.Name }

// Warnings returns what a reader of the results should know, such as that samples were lost.
func (p *Profile) Warnings() []string { return p.named.Warnings.Strings() }

// An Event is what samples measure: a perf event or a pprof sample type.
type Event struct {
	Name string // unique: the second of two namesakes is like "cycles #2"
	Unit string // of a sample's weight, such as "nanoseconds", "bytes" or "count"
}

// Events returns the events in their recorded order.
func (p *Profile) Events() (events []Event) {
	for i, name := range view.EventNames(p.named) {
		events = append(events, Event{name, p.named.Events[i].Unit})
	}
	return events
}

// A Sample is one stack: of a profile, of a thread or processor in a dump, or in a text trace.
type Sample struct {
	Time          uint64 // nanoseconds on the recorder's clock, or 0
	PID, TID, CPU int    // -1 if not recorded
	Comm          string
	Event         string  // the Name of one of Profile.Events
	Weight        int64   // perf's period, or the value of a pprof file's default sample type
	Truncated     bool    // unwinding stopped before the stack's root
	Frames        []Frame // leaf first
}

// A Frame is one recorded address, or a call that was inlined there.
type Frame struct {
	Address   uint64 // as recorded, or 0 if the recording has only a name
	Module    string // the mapping's recorded path
	ModuleKey string // its Module.Key, which tells apart files that had one path; "" outside any module
	Symbol    string // the name as the file spells it, or "" if there is none
	Function  string // the readable name; without a Symbol, the module and offset
	File      string
	Line      int
	Inlined   bool   // this call was inlined into the next frame
	Inexact   bool   // the frame was guessed
	Reason    string // why there is no Symbol, such as "no-file" or "build-id-mismatch"
}

// Samples yields the samples that pass the filter, in order of time. Each is the caller's to keep.
// Unless the filter has an event, they are those of every event; a pprof file's come once, under its default sample type.
func (p *Profile) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		selection, _ := view.Filter(context.Background(), p.named, *p.query) // Filter has checked the query
		named, events := selection.Profile, view.EventNames(selection.Profile)
		for _, index := range named.Samples.ByTime() {
			i := int(index)
			s := named.Samples.At(i)
			event, weight, passes := int(s.Event), s.Weight, selection.Passes(i)
			if selection.Query.Event != "" {
				event, passes = selection.Event, selection.Includes(i)
				weight, _ = named.Samples.Weight(i, event)
			}
			thread := named.Threads[s.Thread]
			if passes && !yield(Sample{
				Time: s.Time, PID: int(thread.PID), TID: int(thread.TID), CPU: int(s.CPU), Comm: thread.Comm,
				Event: events[event], Weight: weight, Truncated: selection.Cut(s.Stack), Frames: framesOf(selection, s.Stack, thread.PID),
			}) {
				return
			}
		}
	}
}

func framesOf(s *view.Selection, stack model.StackID, pid int32) (frames []Frame) {
	p := s.Profile
	for _, frame := range s.Frames(nil, stack) {
		place := &p.Places[frame.Place]
		var path, key string
		if m := &p.Modules[place.Module]; place.Module != 0 {
			path, key = m.Path, m.Key
		}
		frames = append(frames, Frame{
			Address: p.Shifts.Address(pid, place), Module: path, ModuleKey: key,
			Symbol: p.Functions[frame.Function].Symbol, Function: s.Name(frame.Function),
			File: frame.File, Line: int(frame.Line), Inlined: frame.Inlined, Inexact: place.Flags&model.Inexact != 0,
			Reason: place.Reason.String(),
		})
	}
	return frames
}

// A Module is a sampled program, library, kernel or kernel module, with what was found for it.
type Module struct {
	Key     string // unique, even where several files had one path
	Path    string
	BuildID string
	Files   []string // the names of the files in use
	Match   string   // "build-id", which is verified, or "name", "address", "user", "recording"; "" if nothing matched
	Detail  string   // "lines", "names", "exported" or "none"
	Notes   []string // such as which file was refused, and why
	Next    string   // what to add next; "" if nothing would help
}

// Modules yields the sampled modules.
func (p *Profile) Modules() iter.Seq[Module] {
	return func(yield func(Module) bool) {
		for _, m := range p.named.Modules[1:] {
			if !yield(Module{m.Key, m.Path, m.BuildID, slices.Clone(m.Files), string(m.Match), string(m.Detail), m.Notes.Strings(), m.Next.String()}) {
				return
			}
		}
	}
}
