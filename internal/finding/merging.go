package finding

// What is found when several recordings are read as one.
const (
	MergedMachines    Kind = "The recordings are of several machines or boots. Their times are left out, and processes with the same id count as one."
	InMergedPart      Kind = "{file}: {parts}"
	MoreInMergedParts Kind = "The recordings have {count} more warnings. Open one of them alone to see its own."
	UnreadablePart    Kind = "{file} cannot be read, and is left out."
	UnsampledPart     Kind = "{file} is a trace or a dump, and is left out."
)
