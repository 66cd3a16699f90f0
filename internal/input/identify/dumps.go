package identify

var dumpFormats []*Format
