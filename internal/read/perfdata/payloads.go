package perfdata

import (
	"github.com/symdrop/symdrop/internal/model"
)

const (
	// maxPayloads bounds the memory for tracepoint fields, in bytes. The samples beyond it are kept without theirs.
	maxPayloads = 1 << 30
	payloadCost = 56 // beside its bytes

	// recentPayloads is how many are looked among for an equal one. Those with an address or a counter in them never repeat.
	recentPayloads = 1 << 16
)

// A payloadTable keeps the fields of tracepoint samples as annotations.
type payloadTable struct {
	recent  map[model.Payload]uint32
	scratch []byte
	bytes   int64
	dropped int64
}

// add returns the labels for a sample with these fields.
func (t *payloadTable) add(to *model.Capture, format *tracepoint, raw []byte) uint32 {
	t.scratch = append(t.scratch[:0], raw...)
	clear(t.scratch[:min(format.common, len(raw))]) // so that more are equal
	if id, ok := t.recent[model.Payload{Tracepoint: format.Tracepoint, Data: string(t.scratch)}]; ok {
		return id
	}
	if t.bytes > maxPayloads {
		t.dropped++
		return 0
	}
	if t.recent == nil || len(t.recent) == recentPayloads {
		t.recent = map[model.Payload]uint32{}
	}
	payload := model.Payload{Tracepoint: format.Tracepoint, Data: string(t.scratch)}
	t.bytes += payloadCost + int64(len(raw))
	t.recent[payload] = to.Annotate(model.Annotation{Payload: payload})
	return t.recent[payload]
}
