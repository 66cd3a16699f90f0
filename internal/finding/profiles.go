package finding

// What the readers of perf.data, pprof, gprofng and JIT files find.
const (
	PerfUnfinished      Kind = "perf record was stopped before it finished the file. Every whole sample was read, but the build-ids are missing."
	PerfCut             Kind = "The file is cut short: it has {count} of its {total} bytes of records. Every whole sample was read, but the build-ids are missing."
	PerfRecordsBreakOff Kind = "The records of {got} break off at byte {at} of {total}: {text}. Every whole sample before that was read."
	PerfPartUnreadable  Kind = "{got} could not be read: {text}."
	PerfPartMissing     Kind = "This recording is a folder, and its file {text} is missing. If it was made with perf record --threads, drop the whole folder."
	PerfFeaturesDamaged Kind = "The end of the file, with its build-ids and machine details, is cut or damaged. The samples are whole."
	PerfBuildIDsDamaged Kind = "The table of build-ids is damaged, so some files can be matched only by name."
	PerfSharedBuildID   Kind = "perf gave several kernel modules the same build-id, so they can be matched only by name."
	UnknownRegisters    Kind = "Some stack copies could not be unwound: only the plain registers of x86-64, i386 and arm64 are understood."
	LostSamples         Kind = lostSamples + lossCure
	LostRecords         Kind = lostSamples + " Mappings may be lost too, which leaves names missing or wrong." + lossCure
	DamagedRecords      Kind = "{count} damaged records were skipped."
	HardwareTrace       Kind = "The recording holds a hardware trace, which is not decoded. perf inject --itrace turns it into samples."
	NoSamples           Kind = "The recording holds no samples."

	SeveralKernels      Kind = "The profile merges several kernels, and only the first one's addresses are looked up."
	ProfileCutInSamples Kind = "{file} is cut short: it ends before its memory map, so samples may be missing and no address can be placed in a file." + skippedEnd
	ProfileCutInMap     Kind = "{file} is cut short within its memory map, so some addresses may not be placed in a file." + skippedEnd

	ExperimentLacksStacks Kind = "The stacks of {count} of the samples are not in data.frameinfo."
	ExperimentUnfinished  Kind = "The experiment has no end: the program was killed or was still running."
	ExperimentFileCut     Kind = "The experiment's file {text} is cut or damaged. Its whole packets were read."

	PerfMapCut     Kind = "{file} ends within a line, so it may be cut. Its last name is withheld, and code that was compiled later is not in it."
	PerfMapDamaged Kind = "{file} has lines that are not an address, a size and a name, as when it is wrapped or cut: {count}, from line {at}. " +
		"They were skipped.[[ Names that may be incomplete are withheld: {total}.]] Ask for the file itself, as an attachment."
	JITDumpCut Kind = "{file}: The jitdump is cut or damaged at offset {at}. Code that was compiled later is not in it."
)

const (
	lostSamples = "{count} samples were lost while recording, beside the {total} that were kept."
	skippedEnd  = "[[ Its last {count} bytes were skipped.]]"
	lossCure    = " A larger buffer (perf record -m) or a lower frequency (-F) avoids that."
)
