package export

import (
	"context"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A partColumn is one column of a breakdown, as top and csv title it. Either title may be empty, to leave the column out.
type partColumn struct {
	title, field string
	value        func(view.Part) string
}

func idText(id int32) string {
	if id == model.Unknown {
		return ""
	}
	return strconv.Itoa(int(id))
}

func partColumns(by view.Dimension) []partColumn {
	name := func(p view.Part) string { return p.Name }
	pid := partColumn{"PID", "pid", func(p view.Part) string { return idText(p.PID) }}
	container := partColumn{"Container", "container", func(p view.Part) string { return p.Container }}
	file := func(p view.Part) string { return p.File }
	return map[view.Dimension][]partColumn{
		view.ByProcess: {pid, {"Process", "process", name}, container},
		view.ByThread: {
			{"TID", "tid", func(p view.Part) string { return idText(p.TID) }}, {"Thread", "thread", name},
			pid, {"Process", "process", func(p view.Part) string { return p.Process }}, container,
		},
		view.ByModule:    {{"Module", "module", name}, {"Path", "path", file}},
		view.ByContainer: {{"Container", "container", name}},
		view.ByProcessor: {{"Processor", "processor", name}},
		view.ByLine: {
			{"Line", "", name}, {"", "file", file},
			{"", "line", func(p view.Part) string {
				if p.File == "" {
					return ""
				}
				return idText(p.Line)
			}},
			{"Module", "module", func(p view.Part) string { return p.Module }},
			{"Function", "function", func(p view.Part) string { return p.Function }},
		},
	}[by]
}

func writeTopBy(ctx context.Context, out *output, r request) error {
	by := r.job.By
	all, err := r.Breakdown(ctx, by)
	if err != nil || !writeHeading(out, r.Selection) {
		return err
	}
	parts := all[:min(len(all), topRows)]
	columns := slices.DeleteFunc(partColumns(by), func(c partColumn) bool {
		return c.title == "" || !slices.ContainsFunc(parts, func(p view.Part) bool { return c.value(p) != "" })
	})
	rows := [][]string{{"Share", "Weight"}}
	if by.OfFrames() {
		rows = [][]string{{"Self", "Total", "Own weight"}}
	}
	figures := len(rows[0])
	for _, c := range columns {
		rows[0] = append(rows[0], c.title)
	}
	for _, p := range parts {
		row := []string{percent(r.Share(p.Self)), percent(r.Share(p.Total))}
		row = append(row[:figures-1], quantity(p.Self, r.Profile.Events[r.Event].Unit))
		if p.Function != "" {
			p.Function = tableName(r.Selection, p.FunctionID, 0)
		}
		for _, c := range columns {
			row = append(row, elide(c.value(p), 2*maxName))
		}
		rows = append(rows, row)
	}
	out.printf("\n")
	writeColumns(out, figures, rows)
	if rest := all[len(parts):]; len(rest) > 0 {
		var weight int64
		for _, p := range rest {
			weight += p.Self
		}
		out.printf("The csv format also lists %s, with %s in all.\n", plural(len(rest), "lighter row"), percent(r.Share(weight)))
	}
	return nil
}

func writeCSVBy(ctx context.Context, out *output, r request) error {
	parts, err := r.Breakdown(ctx, r.job.By)
	if err != nil {
		return err
	}
	columns := slices.DeleteFunc(partColumns(r.job.By), func(c partColumn) bool { return c.field == "" })
	for _, c := range columns {
		out.printf("%s,", c.field)
	}
	title, filters := filtersColumn(r.Selection)
	out.printf("self,total,self_percent,total_percent,samples%s\r\n", title)
	for _, p := range parts {
		for _, c := range columns {
			out.printf("%s,", escape.Cell(c.value(p)))
		}
		out.printf("%d,%d,%.3f,%.3f,%d%s\r\n", p.Self, p.Total, 100*r.Share(p.Self), 100*r.Share(p.Total), p.Samples, filters)
	}
	return nil
}
