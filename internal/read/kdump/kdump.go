// Package kdump reads Linux kernel dumps: ELF vmcores and makedumpfile's compressed format, either of them flattened too.
package kdump

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"math"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/target"
)

// Is reports whether a file starts like a kernel dump.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(compressedMagic)) || bytes.HasPrefix(head, []byte(flattenedMagic)) || elfcore.IsKernel(head)
}

// Open reads a sample for each processor and each other task, and the kernel's log as text.
func Open(ctx context.Context, in read.Input) (*target.Dump, error) {
	data := &elfcore.Watched{Source: in.Data}
	d, err := open(ctx, data)
	if err != nil {
		return nil, cmp.Or(data.Failure, err)
	}
	statuses, err := elfcore.Statuses(d.arch, d.notes, d.cut)
	if err != nil {
		return nil, err
	}
	k := newKernel(ctx, d, data.Size())
	b := model.NewBuilder("kernel dump", model.Dump)
	image := model.Module{Path: model.KernelPath, Kind: model.Kernel, BuildID: d.buildID()}
	k.use(in.Files.Object(ctx, image))

	b.Text = k.log()
	reports := reportsIn(b.Text)
	crash := crashIn(b.Text, reports)
	b.KernelState, b.Facts.Crash = k.state(crash), crash.line
	b.KernelState.Reports = reports

	tasks := newTaskReader(k)
	threads := tasks.processors(statuses, crash)
	threads = append(threads, tasks.others(threads)...)
	b.Events = []model.Event{{Name: model.ProcessorsEvent, Unit: "count"}}
	if tasks.all != nil {
		b.Events[0].Name, b.KernelState.HasTasks = model.TasksEvent, true
	} else if k.paging != nil {
		missing := finding.Finding{Kind: finding.NoTaskList}
		if k.vmlinux == nil || !tasks.task.has("pid") {
			missing.Text = cmp.Or(k.info["OSRELEASE"], "this kernel")
		}
		k.warnings.Add(missing)
	}

	code := newSpace(k, b, image, in.Files)
	dump := &target.Dump{
		Recording: b.Recording, Arch: d.arch, Kernel: true, Memory: k.memory, Notes: d.notes,
		ModuleSymbol: code.moduleSymbol, Function: code.function,
	}
	if err := dump.AddSamples(ctx, b, code, threads, data.Size()); err != nil {
		return nil, err
	}
	k.describe(b)
	if err := cmp.Or(addLogFrames(ctx, b), ctx.Err(), data.Failure); err != nil {
		return nil, err
	}
	k.ctx = context.WithoutCancel(ctx) // the dump stays open
	return dump, nil
}

// buildID returns the kernel's build-id, which VMCOREINFO has from Linux 5.9, or "".
func (d *dump) buildID() string {
	id, err := hex.DecodeString(d.info["BUILD-ID"])
	if err != nil || len(bytes.Trim(id, "\x00")) == 0 {
		return ""
	}
	return hex.EncodeToString(id)
}

// describe adds the facts and warnings.
func (k *kernel) describe(b *model.Builder) {
	b.Facts.Host, b.Facts.Arch, b.Facts.KernelRelease = cmp.Or(k.host, k.hostName()), k.arch.Name, k.info["OSRELEASE"]
	if seconds, _ := k.info.number("CRASHTIME"); seconds < math.MaxInt64/1_000_000_000 {
		b.Facts.StartTime = int64(seconds) * 1e9
	}
	if address := k.info.symbol("_stext"); address != 0 {
		b.Kernel.Anchor, b.Kernel.AnchorAddress = "_stext", address
	}
	if slide, ok := k.info.hex("KERNELOFFSET"); ok {
		b.Kernel.Slide, b.Kernel.SlideFrom = slide, finding.SlideFromDump
	}

	b.Warnings = append(b.Warnings, k.warnings...)
	if k.cut || k.pages != nil && k.pages.cut {
		b.Warnings.Add(finding.Finding{Kind: finding.DumpCut})
	}
	if k.pages != nil && k.pages.damaged {
		b.Warnings.Add(finding.Finding{Kind: finding.DamagedPages})
	}
	switch {
	case k.paging == nil:
		b.Warnings.Add(finding.Finding{Kind: finding.NoPageTables})
	case len(b.Text) == 0:
		b.Warnings.Add(finding.Finding{Kind: finding.NoKernelLog})
	}
}

func (k *kernel) hostName() string {
	const nameSize = 65
	offset, ok := k.info.number("OFFSET(uts_namespace.name)")
	if !ok {
		offset = 4 // before Linux 5.11 a reference count came first
	}
	return k.memory.Text(k.info.symbol("init_uts_ns")+offset+nameSize, nameSize)
}
