package session

import (
	"io"
	"os"
	"testing"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/files/disk"
)

// BenchmarkFolder is for profiling the whole job on any files: SYMDROP_BENCH=FOLDER SYMDROP_FORMAT=jsonl go test -bench Folder -cpuprofile cpu.
func BenchmarkFolder(b *testing.B) {
	folder, format := exampleFolder+"/files", "folded"
	if chosen := os.Getenv("SYMDROP_BENCH"); chosen != "" {
		folder = chosen
	}
	if chosen := os.Getenv("SYMDROP_FORMAT"); chosen != "" {
		format = chosen
	}
	scratch := &disk.Scratch{}
	defer scratch.Close()
	inputs, err := disk.Inputs(b.Context(), folder, scratch, func(err error) { b.Error(err) })
	for err == nil && b.Loop() {
		s := New(scratch)
		if err = s.Add(b.Context(), inputs); err != nil {
			break
		}
		var job export.Job
		if job.Profile, err = s.Profile(b.Context(), "", Choices{}); err == nil {
			err = export.Write(b.Context(), io.Discard, format, job)
			b.ReportMetric(float64(job.Profile.Stacks.Len()), "stacks")
			b.ReportMetric(float64(len(job.Profile.Places)), "places")
		}
	}
	if err != nil {
		b.Fatal(err)
	}
}
