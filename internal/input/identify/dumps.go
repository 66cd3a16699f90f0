package identify

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/coredump"
	"github.com/symdrop/symdrop/internal/read/kdump"
)

var dumpFormats = []*Format{
	{Name: "kernel dump", Kind: Recording, Detect: kdump.Is, Capture: model.Dump, Read: kdump.Read},
	{Name: "core dump", Kind: Recording, Detect: coredump.Is, Capture: model.Dump, Read: coredump.Read},
}
