package export

import (
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/view"
)

const (
	// top lists the functions with the most weight of their own, and then at most as many callers that hold a real share.
	topRows     = 40
	callerShare = 0.05
	topModules  = 8
	widestCell  = 40 // a longer cell pushes its own row out, and not the whole column
	maxName     = 72 // C++ names run to thousands of characters
)

func writeTop(ctx context.Context, out *output, r request) error {
	if r.job.By != "" {
		return writeTopBy(ctx, out, r)
	}
	rows, err := view.Functions(ctx, r.Selection)
	if err != nil {
		return err
	}
	summary, err := view.Summarize(ctx, r.Selection)
	if err != nil {
		return err
	}
	if !writeHeading(out, r.Selection) {
		return nil
	}
	writeTopRemarks(out, r, summary)
	if err := writeWaitRemarks(ctx, out, r.Selection); err != nil {
		return err
	}
	if frameless := framelessWeight(r, rows); frameless != 0 {
		out.printf("%s is in no row: its frames are all hidden, or it has none.\n", percent(r.Share(frameless)))
	}

	cells := [][5]string{{"Self", "Total", "Module", "Hottest line", "Function"}}
	moduleWidth, lineWidth := len(cells[0][2]), len(cells[0][3])
	shortened := false
	for i, row := range rows {
		if i >= topRows && (r.Share(row.Total) < callerShare || len(cells) > 2*topRows) {
			continue
		}
		_, file := path.Split(row.File)
		module, line := escape.Terminal(row.Module), escape.Terminal(position(file, row.Line))
		name := r.name(row.Function)
		if utf8.RuneCountInString(name) > maxName {
			name, shortened = view.ShortName(&r.Profile.Functions[row.Function]), true
		}
		name = elide(escape.Terminal(name), maxName) + escape.Terminal(r.Qualifier(row.Function))
		if row.Traits&view.Inlined != 0 {
			name += " (inlined)"
		}
		cells = append(cells, [5]string{percent(r.Share(row.Self)), percent(r.Share(row.Total)), module, line, name})
		moduleWidth = max(moduleWidth, min(utf8.RuneCountInString(module), widestCell))
		lineWidth = max(lineWidth, min(utf8.RuneCountInString(line), widestCell))
	}
	out.printf("\n")
	for _, c := range cells {
		out.printf("%6s  %6s  %-*s  %-*s  %s\n", c[0], c[1], moduleWidth, c[2], lineWidth, c[3], c[4])
	}
	if left := len(rows) - (len(cells) - 1); left > 0 {
		out.printf("The csv format also lists %s.\n", plural(left, "lighter function"))
	}
	if shortened {
		out.printf("Long names are shortened here, and whole in the other formats.\n")
	}
	out.printf("\n")
	writeGaps(out, r.Selection, summary, topModules)
	return nil
}

func framelessWeight(r request, rows []view.FunctionRow) int64 {
	weight := r.Total
	for _, row := range rows {
		weight -= row.Self
	}
	return weight
}

func writeTopRemarks(out *output, r request, summary *view.Summary) {
	out.printf("%s of frames are named. ", percent(summary.Named))
	if r.Query.FoldInlined {
		out.printf("Inlined calls count as part of their callers.\n")
	} else {
		out.printf("Inlined calls count on their own.\n")
	}
	if summary.Idle > 0 && r.Query.HideIdle {
		out.printf("Idle time, %s, is left out.\n", percent(summary.Idle))
	} else if summary.Idle > 0 {
		out.printf("Idle time is %s.\n", percent(summary.Idle))
	}
	if lost := r.Profile.Facts.LostSamples; lost > 0 {
		out.printf("The recorder lost %s.\n", plural(lost, "sample"))
	}
}

func writeCSV(ctx context.Context, out *output, r request) error {
	if r.job.By != "" {
		return writeCSVBy(ctx, out, r)
	}
	rows, err := view.Functions(ctx, r.Selection)
	if err != nil {
		return err
	}
	title, filters := filtersColumn(r.Selection)
	out.printf("function,module,self,total,self_percent,total_percent,hottest_file,hottest_line,symbol%s\r\n", title)
	for _, row := range rows {
		line := ""
		if row.Line != 0 {
			line = fmt.Sprint(row.Line)
		}
		out.printf("%s,%s,%d,%d,%.3f,%.3f,%s,%s,%s%s\r\n", escape.Cell(r.name(row.Function)), escape.Cell(row.Module),
			row.Self, row.Total, 100*r.Share(row.Self), 100*r.Share(row.Total),
			escape.Cell(row.File), line, escape.Cell(r.Profile.Functions[row.Function].Symbol), filters)
	}
	if weight := framelessWeight(r, rows); weight != 0 {
		out.printf("[no frames],,%[1]d,%[1]d,%.3[2]f,%.3[2]f,,,%[3]s\r\n", weight, 100*r.Share(weight), filters)
	}
	return nil
}

// filtersColumn returns what to add to a CSV file's first line and to each other one, which is nothing without filters.
func filtersColumn(s *view.Selection) (title, cell string) {
	if phrases := s.Filters(); len(phrases) > 0 {
		return ",filters", "," + escape.Cell(strings.Join(phrases, ", "))
	}
	return "", ""
}
