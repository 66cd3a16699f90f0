package model

// UnmappedName is the name of the Group of the addresses that no mapping holds.
const UnmappedName = "[unmapped]"

// A Declaration tells a function from others of its name in its module, such as a static function of another source file.
// Its numbers are only for comparing, and 0 is one that is not known.
type Declaration struct {
	Line uint32
	File uint32 // a hash of the path; without a Line, of the function's place in its module
}

// Differs reports whether two functions are known to be different ones.
func (d Declaration) Differs(other Declaration) bool {
	if (d.Line == 0) != (other.Line == 0) {
		return false
	}
	return d.Line != other.Line || d.File != other.File && d.File != 0 && other.File != 0
}
