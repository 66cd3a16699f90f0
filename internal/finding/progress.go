package finding

import "github.com/symdrop/symdrop/internal/base/task"

// The steps of long work.
const (
	Comparing         task.Action = "Comparing {file}"
	Scanning          task.Action = "Looking at the files"
	Indexing          task.Action = "Looking through {file}"
	Unpacking         task.Action = "Unpacking {file}"
	Extracting        task.Action = "Extracting from {file}"
	Checking          task.Action = "Checking {file}"
	Reading           task.Action = "Reading {file}"
	ReadingSymbolList task.Action = "Reading kernel symbols"
	ReadingPerfMap    task.Action = "Reading a perf map"
	ReadingJITDump    task.Action = "Reading a jitdump"
	ReadingDWARF      task.Action = "Reading debug information"
	IndexingDump      task.Action = "Indexing the dump"
	IndexingFlattened task.Action = "Indexing the flattened dump"
	WalkingStacks     task.Action = "Walking stacks"
	FindingStacks     task.Action = "Finding stacks"
	PlacingSamples    task.Action = "Placing samples"
	Naming            task.Action = "Naming {module}"
	Merging           task.Action = "Merging the recordings"
	Bundling          task.Action = "Bundling {file}"
	Exporting         task.Action = "Exporting"
	CompressingReport task.Action = "Compressing the report"
)

// Progress puts a step into words.
func Progress(step task.Step) string {
	return Finding{Kind: Kind(step.Action), File: step.File, Module: step.Module}.String()
}
