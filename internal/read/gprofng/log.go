package gprofng

import (
	"context"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
)

// log is what log.xml says about an experiment.
type log struct {
	facts    model.Facts
	pid      int32
	comm     string
	wordSize int
	origin   uint64 // the time from which map.xml counts
	ended    bool

	// The clock profile, if there is one.
	file       string
	period     uint64 // nanoseconds
	packetKind uint64
	fields     map[string]field
}

// A field is where a value lies in a packet.
type field struct{ offset, size uint64 }

func readLog(ctx context.Context, src source.Source) (*log, error) {
	l := &log{pid: model.Unknown, wordSize: 8, fields: map[string]field{}}
	inClockProfile := false
	err := eachElement(ctx, src, func(e element) {
		switch e.name {
		case "collector":
			l.facts.Recorder = "gprofng " + e.text
		case "system":
			l.facts.Host, l.facts.Arch, l.facts.KernelRelease = e.get("hostname"), e.get("arch"), strings.TrimPrefix(e.get("os"), "Linux ")
		case "process":
			l.readProcess(e)
		case "event":
			l.readEvent(e)
		case "profile":
			if inClockProfile = e.get("name") == "profile"; inClockProfile {
				l.file, l.period = "profile", e.number("ptimer")*1000
			}
		case "profpckt":
			if inClockProfile {
				l.packetKind = e.number("kind")
			}
		case "field":
			if inClockProfile {
				f := field{e.number("offset"), 4}
				if strings.HasSuffix(e.get("type"), "64") {
					f.size = 8
				}
				l.fields[e.get("name")] = f
			}
		}
	})
	return l, err
}

func (l *log) readProcess(e element) {
	switch {
	case e.get("pid") != "":
		l.pid = int32(e.number("pid"))
	case e.get("wsize") == "32":
		l.wordSize = 4
	case e.text != "":
		program, _, _ := strings.Cut(e.text, " ")
		l.facts.CommandLine, l.comm = e.text, path.Base(program)
	}
}

func (l *log) readEvent(e element) {
	switch e.get("kind") {
	case "run":
		l.origin, l.facts.StartTime = e.time(), int64(e.number("time"))*1e9
	case "exit":
		l.ended, l.facts.Duration = true, int64(e.time())
	case "exec_start":
		l.ended = true // it goes on in an experiment of its own
	}
}
