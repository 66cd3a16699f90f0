package report

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

func init() { sections["groups"] = section{writeGroups, readGroups} }

func writeGroups(e *encoder, p *model.Profile) {
	if slices.ContainsFunc(p.Functions, func(f model.Function) bool { return f.Group != 0 }) {
		for _, f := range p.Functions {
			e.unsigned(uint64(f.Group))
		}
	}
}

func readGroups(d *decoder, p *model.Profile) {
	for i := range p.Functions {
		p.Functions[i].Group = model.FunctionID(d.index())
	}
}
