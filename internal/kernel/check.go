package kernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// SlideIsWrong reports whether the user gave a slide that the recording speaks against. It is used all the same.
func (k *Kernel) SlideIsWrong() bool { return k.wrongSlide }

// checkTypedSlide holds the user's slide against what the recording itself says.
func (k *Kernel) checkTypedSlide(recorded evidence) {
	typed := k.bound.Choices.KernelSlide
	if typed == nil {
		return
	}
	var own, used shift
	if k.module.Object != nil {
		own, used = recorded.shiftOf(imageSymbols{k.module.Object}, k.module.ELF[0].Name), k.imageShift
	} else if k.list != nil {
		own, used = recorded.shiftOf(listSymbols{k.list}, k.listFile.Name), k.listShift
	}
	if own.known && !own.assumed && used.known && own.by != used.by {
		k.warnOfSlide(finding.Finding{Kind: finding.SlideContradicted, Want: fmt.Sprintf("%#x", *typed+own.by-used.by), Parts: finding.List{own.how}})
	} else if k.module.Object == nil && used.known && !own.known {
		k.checkAgainstList(recorded.addresses)
	}
}

func (k *Kernel) checkAgainstList(addresses []uint64) {
	outside := 0
	for _, address := range addresses {
		outside += match.Score(!listSymbols{k.list}.inCode(address - k.listShift.by))
	}
	if 2*outside > len(addresses) {
		k.warnOfSlide(finding.Finding{Kind: finding.SlideMisfits, File: k.listFile.Name, Count: int64(outside), Total: int64(len(addresses))})
	}
}

func (k *Kernel) warnOfSlide(warning finding.Finding) {
	if warning.Got = fmt.Sprintf("%#x", *k.bound.Choices.KernelSlide); !k.wrongSlide {
		k.bound.Profile.Warnings.Add(warning)
	}
	k.wrongSlide = true
}

// Check holds the recorded addresses against the code of the kernel and its modules, once their files are open,
// wherever the file or its place is in doubt.
func (k *Kernel) Check(ctx context.Context) {
	b := k.bound
	for _, m := range b.Modules {
		typed, assumed := m == k.module && b.Choices.KernelSlide != nil, m == k.module && k.imageShift.assumed
		if !m.Kind.InKernel() || m.Object == nil || m.Match == model.ByBuildID && !typed && !assumed {
			continue
		}
		e, contradicted := b.WeighKernel(ctx, m, func(location model.Location) (uint64, bool) { return k.LinkAddress(m, location) })
		if m.Match != model.ByBuildID {
			m.Evidence = e
		}
		switch {
		case !contradicted:
		case typed:
			k.warnOfSlide(finding.Finding{Kind: finding.SlideMisfits, File: m.ELF[0].Name, Count: int64(e.Checked - e.Fits), Total: int64(e.Checked)})
		case assumed:
			k.imageShift, k.listShift, b.Profile.Slide, m.Evidence = shift{}, shift{}, model.Slide{}, model.Evidence{}
			b.Profile.Warnings = slices.DeleteFunc(b.Profile.Warnings, func(f finding.Finding) bool { return f.Kind == finding.SlideAssumed })
		default:
			if m == k.module && m.Match != model.ByUser && k.list != nil && differingSymbol(imageSymbols{m.Object}, listSymbols{k.list}) == "" {
				k.list = nil // it is of the same build
			}
			b.Contradict(m)
		}
	}
}
