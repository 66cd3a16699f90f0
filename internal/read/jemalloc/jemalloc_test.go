package jemalloc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

const profile = `heap_v2/524288
  t*: 3: 4194368 [0: 0]
  t0: 3: 4194368 [0: 0]
@ 0x55d0c3a4c124 0x55d0c3a4c258
  t*: 2: 4194304 [0: 0]
  t0: 2: 4194304 [0: 0]
@ 0x55d0c3a4c38c
  t*: 1: 64 [0: 0]

MAPPED_LIBRARIES:
55d0c3a4c000-55d0c3a4e000 r-xp 00001000 08:01 10 /opt/shop
`

// An object of the mean size m was sampled with the probability 1-exp(-m/524288): 0.98168 for 2 MiB, and 1/8192.5 for 64 bytes.
func TestCountsAreScaledForSampling(t *testing.T) {
	for _, text := range []string{profile, "Heap on Monday\r\n" + strings.ReplaceAll(profile, "\n", "\r\n")} {
		r := readtest.Files{}.Read(t, Read, []byte(text))
		if got := fmt.Sprint(r.Samples.Values, r.Modules[1].Path, len(r.Warnings)); !Detect([]byte(text)) || got != "[[2 8193] [4272559 524320]]/opt/shop0" {
			t.Errorf("got %s", got)
		}
	}
}

func TestCutProfileSaysSo(t *testing.T) {
	cut, _, _ := strings.Cut(profile, "64 [0: 0]")
	r := readtest.Files{}.Read(t, Read, []byte(cut))
	if r.Samples.Len() != 1 || !r.Warnings.Has(finding.HeapProfileCut) || !r.Warnings.Has(finding.BrokenStackLines) {
		t.Errorf("got %d samples and %q", r.Samples.Len(), r.Warnings)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(profile))
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = readtest.Files{}.Try(t, Read, data) })
}
