package gprofng

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// An element is a line of log.xml or map.xml. The collector writes one to a line and does not escape paths or arguments,
// so an XML parser would refuse many real experiments.
type element struct {
	name, attributes, text string
}

func eachElement(ctx context.Context, src source.Source, visit func(element)) error {
	lines := textfile.NewReader(ctx, src, task.Step{})
	for line := range lines.Lines {
		if len(line.Body) == 0 || line.Body[0] != '<' {
			continue
		}
		text := string(line.Body[1:])
		end := strings.IndexAny(text+" ", " >")
		e := element{name: text[:end], attributes: text[end:]}
		if content, plain := strings.CutPrefix(e.attributes, ">"); plain {
			e.attributes, e.text = "", strings.TrimSuffix(content, "</"+e.name+">")
		}
		visit(e)
	}
	return lines.Err()
}

func (e element) get(attribute string) string {
	_, rest, _ := strings.Cut(e.attributes, " "+attribute+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// number reads an attribute that is decimal, or hexadecimal after 0x. One that is missing or negative is 0.
func (e element) number(attribute string) uint64 {
	text := strings.TrimPrefix(e.get(attribute), "+")
	value, _ := textfile.Decimal(text)
	if strings.HasPrefix(text, "0x") {
		value, _ = textfile.Hex(text)
	}
	return value
}

// time reads the time stamp, in nanoseconds.
func (e element) time() uint64 {
	whole, fraction, _ := strings.Cut(e.get("tstamp"), ".")
	seconds, _ := textfile.Decimal(whole)
	nanoseconds, _ := textfile.Decimal((fraction + "000000000")[:9])
	return seconds*1e9 + nanoseconds
}
