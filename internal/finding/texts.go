package finding

// What the readers of text find.
const (
	LongLines         Kind = "Lines longer than {total} MiB were cut: {count}."
	NotFoldedLines    Kind = "Lines that are not a stack and a count were left out: {count}, from line {at}."
	UnplacedAddresses Kind = "No memory map places {count} of the raw user addresses. Add a copy of /proc/PID/maps, taken while the traced process was running."
	MapsDisagree      Kind = "Several memory maps fit {count} of the frames and disagree about them. " +
		"Give only the map of the traced process, or put its process id in the map's file name."
	SeveralBoots Kind = "The log holds several boots, and frames are looked up for the one from line {at}. " +
		"Frames of other boots that are of another kernel build or have only an address stay as they were printed: {count}. " +
		"Give such a boot as a file of its own."
)
