package report

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

func init() { sections["evidence"] = section{writeEvidence, readEvidence} }

func writeEvidence(e *encoder, p *model.Profile) {
	if !slices.ContainsFunc(p.Modules, func(m model.ModuleStatus) bool { return m.Evidence.Checked > 0 }) {
		return
	}
	for _, m := range p.Modules {
		e.signed(int64(m.Evidence.Fits), int64(m.Evidence.Checked))
	}
}

func readEvidence(d *decoder, p *model.Profile) {
	for i := range p.Modules {
		p.Modules[i].Evidence = model.Evidence{Fits: d.int32(), Checked: d.int32()}
	}
}
