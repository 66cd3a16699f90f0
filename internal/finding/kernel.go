package finding

// What becomes of kallsyms, System.map and /proc/modules.
const (
	ListUnusable     Kind = "{file} cannot be used: {text}."
	ListOtherRelease Kind = otherKernel + "it is for {got}, and the recording is of {want}."
	ListOtherSymbol  Kind = otherKernel + "it has {text} elsewhere than {other} has."
	ListOtherAnchor  Kind = otherKernel + "it has {text} at an address that no relocation moves to the recorded one."
	ListOtherLength  Kind = otherKernel + "its code is {got} bytes long, and the recorded kernel is {want}."
	ListsDisagree    Kind = "{file} and {other} are of different kernels, and the recording does not say which is its own, so neither is used unless you assign it."
	ListOtherBoot    Kind = "{file} is from another boot, so its addresses were moved to the recorded ones."
	ListCut          Kind = "{file} is cut short[[ among the symbols of {module}]]. Code that its missing end may describe is left unnamed."
	ListGaps         Kind = "{file} has lines that are not symbols: {count}, from line {at}. Symbols may be missing there, so the code beside them is left unnamed."
	ModulesSkipped   Kind = "{file} has lines that are not modules: {count}, from line {at}. A module that is missing there cannot be placed."
	ListNotNeeded    Kind = "Not needed: the kernel is named from other files."
	ListGivesSlide   Kind = "Gives the kernel's slide."
	OtherThanList    Kind = "{file} is of another kernel build than {other}, which fits the recording."
	PlacesModules    Kind = "Places the kernel's modules."
	ModulesNotNeeded Kind = "Not needed: {other} places the kernel's modules."
)

const otherKernel = "{file} is of another kernel build: "

// Where the kernel's slide comes from. These are phrases.
const (
	SlideFromUser      Kind = "your choice" + against
	SlideFromLog       Kind = "the Kernel Offset line" + against
	SlideFromDump      Kind = "KERNELOFFSET in the dump" + against
	SlideFromAnchor    Kind = "{text} in the recording" + against
	SlideFromFrames    Kind = "frames that show both name and address" + against
	SlideFromNearby    Kind = "_text in the recording, which lies just before _stext in {file}"
	SlideFromUsualBase Kind = "_text in the recording, against x86-64's usual base"
	SlideFromFile      Kind = "the addresses in {file}, taken as they are"
)

const against = "[[, against {file}]]"

// SlideAssumed warns of a slide that nothing confirms.
const SlideAssumed Kind = "The recording does not say where the kernel was loaded. Its names rest on {parts}, which holds only for the same boot or with KASLR off."

// What speaks against the kernel's slide.
const (
	SlideContradicted Kind = "The kernel slide that you gave, {got}, contradicts the recording, which has {want} ({parts}). " + wrongSlide
	SlideMisfits      Kind = "With the kernel slide that you gave, {got}, {count} of {total} checked addresses do not fit {file}. " + wrongSlide
)

const wrongSlide = "The kernel's names are probably wrong."
