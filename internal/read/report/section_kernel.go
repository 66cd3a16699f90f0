package report

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

func init() {
	sections["kernel"] = section{writeKernel, readKernel}
	sections["tasks"] = section{writeTasks, readTasks}
}

func writeKernel(e *encoder, p *model.Profile) {
	s := p.KernelState
	if s == nil {
		return
	}
	e.signed(s.Uptime)
	e.unsigned(s.Taint, s.MemoryTotal, s.MemoryFree, s.MemoryCached)
	e.flag(s.HasTaint)
	e.flag(s.HasTasks)
	e.count(len(s.Reports))
	for _, report := range s.Reports {
		e.text(string(report.Kind))
		e.unsigned(uint64(report.Line))
	}
}

func readKernel(d *decoder, p *model.Profile) {
	p.KernelState = &model.KernelState{
		Uptime: d.signed(), Taint: d.ULEB(), MemoryTotal: d.ULEB(), MemoryFree: d.ULEB(), MemoryCached: d.ULEB(),
		HasTaint: d.flag(), HasTasks: d.flag(),
		Reports: list(d, 2, func() model.LogReport {
			return model.LogReport{Kind: model.ReportKind(d.text()), Line: int32(d.within(1, int64(len(p.Text)), int64(d.ULEB())))}
		}),
	}
}

func writeTasks(e *encoder, p *model.Profile) {
	if !slices.ContainsFunc(p.Threads, func(t model.Thread) bool { return t.Task != model.Task{} }) {
		return
	}
	for _, thread := range p.Threads {
		e.text(thread.Task.State)
		e.signed(thread.Task.OffCPU)
	}
}

func readTasks(d *decoder, p *model.Profile) {
	for i := range p.Threads {
		p.Threads[i].Task = model.Task{State: d.text(), OffCPU: d.signed()}
	}
}
