package object

// KeepUnits suits the Object to many small lookups, at the cost of keeping recently decoded debug information in memory.
func (o *Object) KeepUnits() {
	if o.debug != nil {
		o.debug.KeepUnits()
	}
}
