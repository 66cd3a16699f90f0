package export

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/dump"
)

const (
	valueMargin      = "          "
	registersPerLine = 4
)

// values writes a call's variables if the job asks for them, and at the leaf the registers too.
func (w dumpWriter) values(ctx context.Context, g dump.Group, e dump.Entry) error {
	source := w.Thread(g.Samples[0]).Values
	if source == nil || !w.r.job.Variables || !model.ExportsValues(e.Depth, len(w.Profile.Stacks.Locations(g.Stack))) {
		return nil
	}
	values, err := source.At(ctx, e.Depth)
	if err != nil {
		return err
	}
	if e.Depth == 0 && e.First {
		w.registers(values.Registers)
	}
	if e.Call < len(values.Calls) {
		for _, variable := range values.Calls[e.Call] {
			w.line(valueMargin+"%s = %s", variable.Name, valueText(variable))
			for _, member := range variable.Members {
				w.line(valueMargin+"  %s = %s", member.Name, valueText(member))
			}
			if variable.Truncated && variable.Members != nil {
				w.line(valueMargin + "  …")
			}
		}
	}
	return nil
}

func (w dumpWriter) registers(registers []model.Register) {
	for row := range slices.Chunk(registers, registersPerLine) {
		var text string
		for _, r := range row {
			text += fmt.Sprintf("%-6s %-20s", r.Name, r.Value)
		}
		w.line(valueMargin+"%s", strings.TrimSpace(text))
	}
}

func valueText(v model.Variable) string {
	if v.Reason != "" {
		return "<" + string(v.Reason) + ">"
	}
	var parts []string
	if v.Value != "" {
		parts = append(parts, v.Value)
	}
	switch {
	case v.Text != nil && v.Truncated:
		parts = append(parts, strconv.Quote(*v.Text)+"…")
	case v.Text != nil:
		parts = append(parts, strconv.Quote(*v.Text))
	case v.Length != nil:
		parts = append(parts, plural(*v.Length, "element"))
	case v.Value == "":
		parts = append(parts, "{…}")
	}
	if v.Note != "" {
		parts = append(parts, "("+v.Note+")")
	}
	return strings.Join(parts, " ")
}
