package finding

// Why a file does not name a module.
const (
	OtherBuild     Kind = "{file} is of another build: it has {got}, and the recording needs build-id {buildID}."
	OtherProcessor Kind = "{file} is for another processor ({got}) than the recording's ({want})."
	OtherRelease   Kind = "{file} is of kernel {got}, and the recording is of {want}."
	OtherDebugFile Kind = "{file} is the debug file of another build than {other}: it has {got}, against {want}, and does not fit its .gnu_debuglink."
	OtherThanTrace Kind = "{file} is of another build than the trace: {count} of {total} functions, such as {text}, " +
		"are not where or as large as the trace says. Its lines are not given."
	Contradicted Kind = "{file} is of another build than the recorded {module}: {count} of {total} checked addresses do not fit its code" + unlessAssigned

	SharedPath   Kind = "Several files were sampled as {module}, and the recording does not say which is which" + unlessAssigned
	SharedName   Kind = "Files in several folders were sampled as {module}, and the recording has no build-ids for them" + unlessAssigned
	SeveralFiles Kind = "Several different files fit {module}, and the recording has no build-id for it" + unlessAssigned

	Unopenable Kind = "A file could not be read: {text}."
	Unreadable Kind = "{file} could not be read: {text}."

	AssignedNoFile       Kind = "{file} cannot be assigned to {module}: no such file was given."
	AssignedNoModule     Kind = "{file} cannot be assigned to {module}: no sampled module has that key."
	AssignedContradicted Kind = "{file} is used for {module} as you assigned it, but {count} of {total} checked addresses do not fit its code. " +
		"It is of another build, and its names are probably wrong."
	AssignedNamesNothing Kind = "{file} is assigned to {module}, but names none of its frames."
	AssignedOtherBuild   Kind = "{file} is not used for {module}: it has build-id {got}, and the recording needs {buildID}"
)

const unlessAssigned = ", so {file} is not used unless you assign it."

// What a match rests on if no build-id vouches for it. These are phrases.
const (
	MatchedByName    Kind = "matched by name; {parts}"
	MatchedByAddress Kind = "matched by address; {parts}"
	MatchedByUser    Kind = "assigned by you; {parts}"

	ChecksFit      Kind = "{count} of {total} checked addresses fit"
	NothingChecked Kind = "no address could be checked"
)

// Which process a perf map or jitdump belongs to.
const (
	JITFitsNone    Kind = "It does not name the sampled code of any process."
	JITFitsSeveral Kind = "Its addresses fit several processes, such as {got} and {want}. Rename it to perf-PID.map after the right one."
	JITOtherFits   Kind = "{other} fits process {got} at least as well."
	JITByAddress   Kind = "{file} does not carry this process's id, as happens in a container. It was matched by its addresses."
	JITUntimed     Kind = "The times in {file} cannot be compared with the recording's, so addresses that were reused have no name. Record with perf record -k mono."
)
