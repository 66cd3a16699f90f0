package finding

// What a dropped file is used for, or why it is not.
const (
	NamesModule         Kind = "Names {module}."
	NamesNothing        Kind = "It was matched to {module}, but names none of its frames."
	OpenedRecording     Kind = "A recording of {count} samples."
	UnopenedRecording   Kind = "A recording that has not been opened."
	PackagedRecording   Kind = "What lies in a package is not taken for a recording."
	PartOfRecording     Kind = "Belongs to {other}."
	IsArchive           Kind = "Its files are listed under it."
	IsUnfinishedPackage Kind = "Its first files are listed under it. The others are read when a recording needs them."
	IsCollectorList     Kind = "Tells apart files that had one path."
	IsUnrecognised      Kind = "It is not a recording, a symbol file or an archive of any known kind. If it is source code, it is used as that."
	SourceOfFrames      Kind = "Source code in which frames lie. Source shows its lines."
	SourceNotNeeded     Kind = "Source code. No frame is known to lie in it."
	CopyOfRecording     Kind = "The same recording as {other}."
	AwaitsRecording     Kind = "Waiting for a recording."
	NotNeeded           Kind = "The recording does not need it."
	NameNotNeeded       Kind = "No sampled module needs it. It has no build-id, so only its name could match."
	BuildNotNeeded      Kind = "No sampled module needs it: none has its build-id, or another file gives the same."

	// Failure is an error's own text, and FileDamaged the same about a recording that could still be read.
	Failure     Kind = "{text}"
	FileDamaged Kind = "{file}: {text}."
)
