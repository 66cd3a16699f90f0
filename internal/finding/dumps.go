package finding

// What the readers of core dumps and kernel dumps find.
const (
	DumpCut           Kind = "The dump is cut short. Stacks end where the memory that they need is missing."
	TooManyFrames     Kind = "The dump's stacks have more frames than a file of its size can hold, so it is damaged. The last {count} are left out."
	NoMappedFiles     Kind = "The dump's list of mapped files is missing or damaged, so its code cannot be tied to files."
	SplitDump         Kind = "This is one part of a split dump. Join the parts with makedumpfile --reassemble to get all of its memory."
	DamagedPages      Kind = "Some of the dump's pages are damaged, and were taken to be missing."
	NoPageTables      Kind = "The dump's VMCOREINFO is missing or does not lead to the kernel's page tables, so it gives only the address at which each processor was."
	NoKernelLog       Kind = "The kernel's log could not be read from the dump."
	NoTaskList        Kind = "The dump does not lead to the kernel's tasks, so only its processors are shown.[[ Drop the vmlinux of {text} to see them all.]]"
	DamagedTaskList   Kind = "The kernel's list of tasks is damaged or incomplete in this dump, so some tasks may be missing."
	DamagedModuleList Kind = "The kernel's list of modules is damaged or incomplete in this dump."
)
