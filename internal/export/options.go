package export

import "github.com/symdrop/symdrop/internal/view"

// Options are the user's choices for an export, beside the query. The command's flags and the page's options both end here.
type Options struct {
	// Function is the one that a format is about, given as in a view.Rewrite. The default is the hottest.
	Function string `json:"function,omitempty"`
	// Syntax is how x86 instructions are spelled: "att", which is the default, or "intel".
	Syntax string `json:"syntax,omitempty"`
	// Summary cuts a dump's text down to what a ticket needs.
	Summary bool `json:"summary,omitempty"`
	// By makes top and csv sum the weight by something other than functions.
	By view.Dimension `json:"by,omitempty"`
	// Swapped makes compare show the change from the recording to its baseline.
	Swapped bool `json:"swapped,omitempty"`
	// Inverted is the direction of svg and tree. Zoom is the path to the frame that fills svg's flame graph.
	Inverted bool       `json:"inverted,omitempty"`
	Zoom     []view.Key `json:"zoom,omitempty"`
	// Variables puts a dump's registers and variables into text, jsonl and html. Scrubbing overrules it.
	Variables bool `json:"variables,omitempty"`
	// Tasks exports every task of a kernel dump in place of its processors.
	Tasks bool `json:"tasks,omitempty"`
}
