package identify

var textFormats []*Format
