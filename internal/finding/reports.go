package finding

// What a saved report says of itself.
const (
	ReportFiltered       Kind = "This report was filtered: it holds {count} of the recording's {total} samples."
	ReportUnknownSection Kind = "This report was saved by a later symdrop, and its {text} section is not shown."
	ReportRewritten      Kind = "This report's stacks were focused, or had frames hidden or folded, before it was saved."
)
