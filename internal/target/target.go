// Package target is a dumped process or machine, kept open after its stacks were read.
package target

import "github.com/symdrop/symdrop/internal/model"

// A Dump is an open core dump or kernel dump.
type Dump struct {
	Recording *model.Recording
}
