package identify

var reportFormats []*Format
