package symbolize

import (
	"slices"
	"time"

	"github.com/symdrop/symdrop/internal/view"
)

// A Filter says which samples to look at, and how to show their stacks. The zero value keeps everything as recorded.
//
// A function is given by its full name, short name or symbol, or as "module`name" to leave out its namesakes.
// A module is given by its path or its file's name.
type Filter struct {
	// Event is the Name of one of Profile.Events, or that without its terms and modifiers if it is then unique. See [ExportOptions] for the default.
	// A recording of the scheduler also has "off-cpu", with a sample for each wait, and "wall-time", which adds the time on a processor.
	Event string
	// PIDs and TIDs are processes and threads. A sample passes if either lists it.
	PIDs, TIDs []int
	Container  string        // a container's name or a cgroup
	Label      string        // a pprof label, as "key=value"
	From, To   time.Duration // since the first sample; To is exclusive, and 0 is the end
	Space      string        // where the processor was: "kernel" or "user"
	HideIdle   bool

	// Wait keeps the parts of waits that are of some kinds, given with commas between them: "sleep", "io", "cpu" or "blocked".
	// Where keeps a tracepoint's samples by their fields, as in "bytes >= 4096 && comm ~ post*". Weight is a field to weigh them by.
	// Without an Event, each chooses one that it fits.
	Wait, Where, Weight string

	// Focus and FocusModule keep only the stacks that pass through it, from there down.
	Focus, FocusModule string
	// Hide and HideModules charge the frames of functions and modules to their callers.
	Hide, HideModules []string
	FoldInlined       bool // counts inlined calls as the function that holds them
	FoldRecursion     bool // drops what lies between two calls of one function in a stack
	ChargeSystem      bool // charges system headers and libraries to the nearest caller in the program's own code
	ShortNames        bool // drops the parameters and template arguments of C++ and Rust names
}

// Filter returns the profile as seen through a filter, which replaces any earlier one. It copies no samples.
// An unknown event is an error. A function or process that is not there is only one of the [Profile.Remarks].
func (p *Profile) Filter(f Filter) (*Profile, error) {
	filtered := *p
	filtered.query = &view.Query{
		Event: f.Event, PIDs: narrowIDs(f.PIDs), TIDs: narrowIDs(f.TIDs), Container: f.Container, Label: f.Label,
		From: f.From.Seconds(), To: f.To.Seconds(), Space: view.Space(f.Space), HideIdle: f.HideIdle, ShortNames: f.ShortNames,
		Wait: f.Wait, Where: f.Where, Weight: f.Weight,
		Rewrite: view.Rewrite{
			Focus: f.Focus, FocusModule: f.FocusModule, Hide: slices.Clone(f.Hide), HideModules: slices.Clone(f.HideModules),
			FoldInlined: f.FoldInlined, FoldRecursion: f.FoldRecursion, ChargeSystem: f.ChargeSystem,
		},
	}
	if err := filtered.query.Check(p.named); err != nil {
		return nil, err
	}
	return &filtered, nil
}

func narrowIDs(ids []int) (narrow []int32) {
	for _, id := range ids {
		narrow = append(narrow, int32(min(max(id, -1<<31), 1<<31-1)))
	}
	return narrow
}

// Remarks returns a sentence for each part of the [ProfileOptions] and the [Filter] that had no effect:
// an assigned file that is of another build, or a name that nothing in the recording has.
func (p *Profile) Remarks() []string {
	return append(p.refused.Strings(), view.Unmatched(p.named, *p.query)...)
}
