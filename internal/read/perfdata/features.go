package perfdata

import (
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// The header features that are used. The rest are skipped.
const (
	featureTracingData = 1
	featureBuildIDs    = 2
	featureHostname    = 3
	featureRelease     = 4
	featureVersion     = 5
	featureArch        = 6
	featureProcessor   = 8
	featureCommandLine = 11
	featureEventNames  = 12
	featureDirectory   = 24
	featureCompressed  = 27
	featureCPUCaps     = 28
	featureClock       = 29
)

var usedFeatures = []uint64{
	featureTracingData, featureBuildIDs, featureHostname, featureRelease, featureVersion, featureArch, featureProcessor,
	featureCommandLine, featureEventNames, featureCPUCaps, featureClock,
}

const maxFeatureSize = 256 << 20

// presentFeatures decodes the header's bitmap. It is an array of C longs, whose width shows only
// on a big-endian machine; like perf, this takes the width under which the host name is present.
func presentFeatures(bitmap []byte, order cursor.Order) []uint64 {
	width := 8
	if order.Uint64(bitmap)&(1<<featureHostname) == 0 && order.Uint32(bitmap)&(1<<featureHostname) != 0 {
		width = 4
	}
	var present []uint64
	for c := cursor.New("features", bitmap, order); c.Len() > 0; {
		first, word := uint64(c.Pos()*8), c.Uint(width)
		for bit := range uint64(width * 8) {
			if word>>bit&1 != 0 {
				present = append(present, first+bit)
			}
		}
	}
	return present
}

// features reads what the header's features say, into the tables that they concern.
type features struct {
	recording *model.Recording
	events    *eventTable
	modules   *moduleTable
	lbrDepth  int
}

func (f *features) readTable(file source.Source, present []uint64, offset uint64) {
	table, err := source.Read(file, offset, uint64(16*len(present)))
	if err != nil {
		f.recording.Warnings.Add(finding.Finding{Kind: finding.PerfFeaturesDamaged})
		return
	}
	c := cursor.New("feature table", table, f.events.order)
	for _, feature := range present {
		where := readSection(&c)
		if !slices.Contains(usedFeatures, feature) {
			continue
		}
		data, err := source.Read(file, where.offset, min(where.size, maxFeatureSize))
		if err != nil {
			f.recording.Warnings.Add(finding.Finding{Kind: finding.PerfFeaturesDamaged})
			continue
		}
		f.read(feature, data)
	}
}

func (f *features) read(feature uint64, data []byte) {
	c := cursor.New("feature", data, f.events.order)
	switch feature {
	case featureTracingData:
		f.events.readTracingData(data)
	case featureBuildIDs:
		if !f.modules.readBuildIDTable(&c) {
			f.recording.Warnings.Add(finding.Finding{Kind: finding.PerfBuildIDsDamaged})
		}
	case featureHostname:
		f.recording.Facts.Host = readString(&c)
	case featureRelease:
		f.recording.Facts.KernelRelease = readString(&c)
	case featureVersion:
		f.recording.Facts.Recorder = strings.TrimSpace("perf " + readString(&c))
	case featureArch:
		f.recording.Facts.Arch = readString(&c)
	case featureProcessor:
		f.recording.Facts.Processor = readString(&c)
	case featureCommandLine:
		words := make([]string, c.Count(uint64(c.U32()), 4))
		for i := range words {
			words[i] = readString(&c)
		}
		f.recording.Facts.CommandLine = strings.Join(words, " ")
	case featureEventNames:
		f.events.readNames(&c)
	case featureCPUCaps:
		for range c.Count(uint64(c.U32()), 8) {
			name, value := readString(&c), readString(&c)
			if depth, _ := strconv.Atoi(value); name == "branches" && depth > 0 {
				f.lbrDepth = depth
			}
		}
	case featureClock:
		c.Skip(8)
		f.recording.Facts.StartTime = int64(c.U64())
	}
}

func readString(c *cursor.Cursor) string { return c.Padded(uint64(c.U32())) }
