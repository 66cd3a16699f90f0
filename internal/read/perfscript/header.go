package perfscript

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
)

// A header is the line that starts a sample: "COMM PID/TID [CPU] TIME: PERIOD EVENT: REST".
// With -F most parts can be left out. Needed here are a thread, and a time or an event.
type header struct {
	comm, event []byte
	pid, tid    int32
	cpu         int16
	time        uint64
	timed       bool
	period      int64
	rest        []byte // a tracepoint's fields or, without call chains, the one frame
}

// maxComm leaves room for the names that other tools write in this format. The kernel's have 15 bytes.
const maxComm = 64

// parseHeader tries each word as the thread, because the name before it may hold spaces and numbers.
func parseHeader(line []byte) (h header, ok bool) {
	if bytes.IndexByte(line, ':') < 0 {
		return h, false
	}
	var found header
	word, rest := textfile.Field(line)
	for end := len(word); len(rest) > 0 && end <= maxComm; {
		start := len(line) - len(rest)
		if h, valid := parseFromThread(rest); valid && (!ok || h.timed) {
			found, ok = h, true
			if found.comm = line[:end]; h.timed {
				break
			}
		}
		word, rest = textfile.Field(rest)
		if end = start + len(word); word[len(word)-1] == ':' && ok {
			break
		}
	}
	return found, ok
}

func parseFromThread(text []byte) (h header, ok bool) {
	word, text := textfile.Field(text)
	first, second, both := bytes.Cut(word, []byte("/"))
	if h.pid, ok = parseID(first); !ok {
		return h, false
	}
	if h.tid = h.pid; !both {
		h.pid = model.Unknown
	} else if h.tid, ok = parseID(second); !ok {
		return h, false
	}

	h.cpu, h.period = model.Unknown, 1
	word, after := textfile.Field(text)
	if len(word) > 2 && word[0] == '[' && word[len(word)-1] == ']' {
		if cpu, ok := textfile.Decimal(word[1 : len(word)-1]); ok && cpu < 1<<15 {
			h.cpu = int16(cpu)
		}
		text = after
		word, after = textfile.Field(text)
	}
	if h.time, h.timed = parseTime(word); h.timed {
		text = after
		word, after = textfile.Field(text)
	}
	period, hasPeriod := textfile.Decimal(word)
	if event, _ := textfile.Field(after); hasPeriod && (len(event) == 0 || isEvent(event)) {
		h.period, text = int64(period), after
		word, after = textfile.Field(text)
	}
	if isEvent(word) {
		h.event, text = word[:len(word)-1], after
	}
	h.rest = text
	return h, h.timed || h.event != nil
}

func isEvent(word []byte) bool {
	return len(word) > 1 && word[len(word)-1] == ':' && word[0]|0x20 >= 'a' && word[0]|0x20 <= 'z'
}

func parseID(text []byte) (int32, bool) {
	id, ok := textfile.Decimal(text)
	if string(text) == "-1" {
		return model.Unknown, true
	}
	return int32(id), ok && id < 1<<31
}

// parseTime reads "SECONDS.FRACTION:" as nanoseconds.
func parseTime(word []byte) (uint64, bool) {
	word, hasColon := bytes.CutSuffix(word, []byte(":"))
	whole, fraction, _ := bytes.Cut(word, []byte("."))
	seconds, hasSeconds := textfile.Decimal(whole)
	nanoseconds, hasFraction := textfile.Decimal(fraction)
	if !hasColon || !hasSeconds || !hasFraction || len(fraction) > 9 {
		return 0, false
	}
	for range 9 - len(fraction) {
		nanoseconds *= 10
	}
	return seconds*1e9 + nanoseconds, true
}
