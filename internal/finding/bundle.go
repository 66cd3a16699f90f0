package finding

// What is said while a symbol bundle is written.
const (
	BundleLacksLines     Kind = "{file} has no debug information, so the bundle has only its names."
	BundleLacksProgram   Kind = "{file} is only a debug file, so the bundle has no unwind tables for it. Add the program itself."
	BundleLacksCompanion Kind = "{file} refers to the {got} {text}, so the bundle lacks some of its inlined calls. Add that file."
	BundleNote           Kind = "{file}: {parts}"
	BundleSkips          Kind = "{file} is left out of the bundle: {text}."
)
