package model

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// A Variable is an argument, a local, a global, or a part of one.
type Variable struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	Kind string `json:"kind,omitempty"` // "argument", "local" or "global"; empty for a part

	// Value is an integer in decimal, a pointer in hex, a float, true or false, or an enumerator's name.
	Value     string     `json:"value,omitempty"`
	Text      *string    `json:"text,omitempty"`      // what a string, a char * or a character array holds
	Length    *uint64    `json:"length,omitempty"`    // of an array or a container
	Members   []Variable `json:"members,omitempty"`   // of a struct or of the one that it points to; a container's elements
	Truncated bool       `json:"truncated,omitempty"` // Text or Members is only the start
	Reason    Absence    `json:"reason,omitempty"`    // why there is none of the above
	Note      string     `json:"note,omitempty"`      // such as the function that it points to, or "shadowed"

	// These two are for a dump that is open, and are in no export.
	Handle  int    `json:"handle,omitempty"`  // what opens it; 0 if it has no parts
	Address string `json:"address,omitempty"` // in hex: where it points if it is a pointer, and else where it is
}

// An Absence is why a variable has no value.
type Absence string

// The reasons for having no value.
const (
	OptimizedOut   Absence = "optimized-out"      // the compiler kept no value here
	NotSaved       Absence = "register-not-saved" // it was in a register that a callee may have overwritten
	NotInDump      Absence = "not-in-dump"        // the dump lacks that memory or register
	FrameNotSetUp  Absence = "frame-not-set-up"   // the function was in its prologue or epilogue
	InexactFrame   Absence = "inexact-frame"      // the frame was guessed
	UnknownType    Absence = "unknown-type"       // the debug information only declares its type
	UnknownAddress Absence = "unknown-address"    // nothing says where it was loaded, or which copy is meant
	Inconsistent   Absence = "inconsistent"       // a container's fields contradict each other, as before it is constructed
	Unsupported    Absence = "unsupported"        // it is described in a way that symdrop does not read
	BadDebugInfo   Absence = "bad-debug-info"     // its description is damaged
	NoDebugInfo    Absence = "no-debug-info"      // of a whole frame: no file describes its variables
	NotInReport    Absence = "not-in-report"      // of a whole frame: the report was saved without them
)

func (a Absence) Error() string { return string(a) }

// A Register is one register whose value is known.
type Register struct {
	Name  string `json:"name"`
	Value string `json:"value"` // in hex
}

// FrameValues are the values at one place of a stack.
type FrameValues struct {
	Registers []Register `json:"registers,omitempty"`
	// Calls has the variables of each of the place's Frames, arguments first. It is empty if there is a Reason, and may be short in a damaged report.
	Calls  [][]Variable `json:"calls,omitempty"`
	Reason Absence      `json:"reason,omitempty"`
}

// StackValues are the values on the stack of one thread of a dump. They are a customer's secrets.
type StackValues interface {
	// At returns the values at a place, counted from the leaf, with their members one level down.
	At(ctx context.Context, depth int) (FrameValues, error)
}

// maxValueDepth is how many places at each end of a stack have their values exported. Only runaway recursion has more.
const maxValueDepth = 1000

// ExportsValues reports whether the place at a depth of a stack has its values in exports.
func ExportsValues(depth, stackSize int) bool {
	return depth < maxValueDepth || depth >= stackSize-maxValueDepth
}

// MaxSavedFrame bounds the JSON of one place in a report, which takes many times that when it is decoded.
const MaxSavedFrame = 2 << 20

// SavedValues are the StackValues that a report holds.
type SavedValues struct {
	Encoded map[int]string // the JSON of FrameValues, by depth
}

// At implements StackValues.
func (s *SavedValues) At(_ context.Context, depth int) (values FrameValues, err error) {
	encoded, ok := s.Encoded[depth]
	if !ok {
		return FrameValues{Reason: NotInReport}, nil
	}
	if err := json.Unmarshal([]byte(encoded), &values); err != nil {
		return FrameValues{}, fmt.Errorf("the report's variables are damaged: %w", err)
	}
	return values, nil
}

// WithoutValues returns the profile without the way to its threads' values.
func (p *Profile) WithoutValues() *Profile {
	if !p.HasValues() {
		return p
	}
	bare := *p
	bare.Threads = slices.Clone(p.Threads)
	for i := range bare.Threads {
		bare.Threads[i].Values = nil
	}
	return &bare
}

// HasValues reports whether any thread has values.
func (c *Capture) HasValues() bool {
	return c.Kind == Dump && slices.ContainsFunc(c.Threads, func(t Thread) bool { return t.Values != nil })
}
