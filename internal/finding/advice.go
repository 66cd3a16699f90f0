package finding

// What to drop next.
const (
	DropFile         Kind = "Drop {module}" + build + ", and its debug file if it is stripped."
	DropDebugFile    Kind = "Drop the debug file or debug package of {module}" + build + "."
	DropForLines     Kind = "For lines and inlined calls, drop the debug file or debug package of {module}" + build + "."
	DropCompanions   Kind = "Drop {parts}[[, and {count} more such files]]."
	DropVDSO         Kind = "Drop the recorded kernel's vDSO" + build + ". perf archive, the collector script and the kernel's debug package have it."
	DropJITTable     Kind = "If this is JIT code, drop the process's /tmp/perf-PID.map or jit-PID.dump."
	DropMaps         Kind = "To place user addresses, drop the process's /proc/PID/maps, copied while it ran."
	DropModuleList   Kind = "Drop /proc/modules or /proc/kallsyms, copied as root during the same boot."
	DropForSlide     Kind = "Drop /proc/kallsyms, copied as root during the same boot, or give the kernel's slide (0 if KASLR was off)."
	DropKernelNames  Kind = "For names, drop /boot/vmlinuz[[-{got}]] or the kernel's package" + orKallsyms + vmlinux + "."
	DropKernelLines  Kind = "For lines and inlined calls, drop " + vmlinux + "."
	DropModuleNames  Kind = "For names, drop {module}.ko or the kernel's package" + orKallsyms + kernelModule + "."
	DropModuleLines  Kind = "For lines and inlined calls, drop " + kernelModule + "."
	AssignFile       Kind = "Assign the right file to {module}, or record with perf record --buildid-mmap."
	AssignTheProgram Kind = "The list does not say which program these addresses are in. Drop its file and assign that to {module}."

	HottestNeedChoice Kind = "The functions of {count}% of the samples have no names until you choose their files: the recording does not say which file was {module}."

	// Companion is a part of DropCompanions.
	Companion Kind = "the {got} {file}[[ (build-id {want})]]"
)

const (
	build        = "[[ with build-id {buildID}]]"
	orKallsyms   = ", or else /proc/kallsyms, copied as root. For lines too, drop "
	vmlinux      = "[[the package {text}, or ]]vmlinux" + build
	kernelModule = "[[the package {text}, or ]]{module}.ko" + build + ", with its debug information"
)
