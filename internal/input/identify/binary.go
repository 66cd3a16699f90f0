package identify

import "bytes"

var binaryFormats = []*Format{
	{Name: "ELF file", Kind: ELF, Detect: startsWith("\x7fELF")},
}

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}
