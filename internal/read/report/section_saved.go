package report

import "github.com/symdrop/symdrop/internal/model"

func init() {
	sections["filters"] = section{writeFilters, readFilters}
	sections["baseline"] = section{writeBaseline, readBaseline}
}

func writeFilters(e *encoder, p *model.Profile) {
	if saved := p.Saved; len(saved.Filters) > 0 || saved.End != 0 {
		e.texts(saved.Filters)
		e.unsigned(saved.Start, saved.End)
	}
}

func readFilters(d *decoder, p *model.Profile) {
	p.Saved.Filters, p.Saved.Start, p.Saved.End = d.texts(), d.ULEB(), d.ULEB()
	if p.Saved.Start > p.Saved.End {
		d.Failf("the recording ends before it starts")
	}
}

func writeBaseline(e *encoder, p *model.Profile) {
	if p.Saved.Baseline != nil {
		e.profile(p.Saved.Baseline.WithoutValues())
	}
}

func readBaseline(d *decoder, p *model.Profile) {
	if d.inBaseline {
		d.Failf("a baseline has a baseline")
		return
	}
	d.inBaseline = true
	p.Saved.Baseline = d.profile(version)
	p.Saved.Baseline.Saved.Reopened = true
}
