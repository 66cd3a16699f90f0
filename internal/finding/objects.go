package finding

// What lookups find in a module's ELF files.
const (
	LayoutInferred       Kind = "Only its debug file is here, so its layout in memory was inferred. The file itself would confirm it."
	ModuleLayoutUnknown  Kind = "Only the running kernel knew where its code from {text} on was loaded. kallsyms from the same boot names that code."
	DamagedFile          Kind = "One of its files is damaged: {text}."
	DamagedPart          Kind = "Part of it cannot be read: {text}."
	DamagedGoTables      Kind = "Its Go tables cannot be read: {text}."
	DamagedDWARF         Kind = "Some of its debug information cannot be read: {text}."
	DamagedSymbolTable   Kind = "A symbol table cannot be read: {text}."
	DamagedMiniDebugInfo Kind = "Its MiniDebugInfo cannot be read: {text}."
	CompanionMissing     Kind = "Its {got} {file} is missing."
)
