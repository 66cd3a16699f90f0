package finding

// What the readers of text find.
const (
	LongLines         Kind = "Lines longer than {total} MiB were cut: {count}."
	NotFoldedLines    Kind = "{file}: lines that are not a stack and a count were left out: {count}, from line {at}."
	TwoCounts         Kind = "{file} has two counts on each line, as difffolded.pl writes them. They were read as the events \"before\" and \"after\"."
	BrokenStackLines  Kind = "{file}: lines of stacks are wrapped, chopped or missing: {count}, from line {at}. Stacks may lack frames there. Give the text as it was first printed."
	JoinedLines       Kind = "{file}: lines of stacks were wrapped, from line {at}, and have been joined again. If frames are missing, give the text as it was first printed."
	BrokenMaps        Kind = "{file}: lines of the memory map are wrapped or cut: {count}, from line {at}."
	UnreadableMaps    Kind = "{file} places no addresses: {text}."
	TextCut           Kind = "{file} ends within a stack, so it seems to be cut short."
	HeapProfileCut    Kind = "{file} ends before its MAPPED_LIBRARIES, so it is cut short. Stacks may be missing, and only a copy of /proc/PID/maps can place the addresses."
	UnplacedAddresses Kind = "Nothing says which file holds {count} of the user addresses. " + placers +
		" The program's own file will do if it is not position-independent, or if one stack has about five of its return addresses."
	UnplacedModule Kind = "Nothing says where {module} was loaded, so {file} cannot name {count} of its frames. " + placers
	NotTheProgram  Kind = "{file} covers addresses of a stack but was not used, because {count} of {total} return addresses follow no call in it. " +
		"It is another program or another build."
	SeveralPrograms Kind = "Both {file} and {other} fit the addresses of a stack, so neither was used. Give only the program that ran."
	MapsDisagree    Kind = "Several memory maps fit {count} of the frames and disagree about them. " +
		"Give only the map of the traced process, or put its process id in the map's file name."
	SeveralBoots Kind = "The log holds several boots, and frames are looked up for the one from line {at}. " +
		"Frames of other boots that are of another kernel build or have only an address stay as they were printed: {count}. " +
		"Give such a boot as a file of its own."
)

const placers = "Add a copy of /proc/PID/maps taken while the process ran, or what gdb prints for \"info proc mappings\" or \"info sharedlibrary\"."

// IsStacklessText is the note on a text of no known kind.
const IsStacklessText = "It is not a recording or a symbol file, and holds no stack. " + WhatAStackIs + "."

// WhatAStackIs ends the refusal of a text.
const WhatAStackIs Kind = "A stack is a run of lines that each have an address, a module with an offset or a function with an offset, " +
	"such as \"#1 0x000055d0c3a4b17c in ?? ()\", \"./app(+0x117c) [0x55d0c3a4b17c]\" or \"vfs_write+0xc7/0x3f0\""
