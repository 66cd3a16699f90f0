package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/listing"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/dump"
)

func writeInstructions(ctx context.Context, out *output, r request) error {
	syntax, err := code.ParseSyntax(r.job.Syntax)
	if err != nil {
		return err
	}
	all, err := listing.NewBodies(ctx, r.Selection, r.job.Code)
	if err != nil {
		return err
	}
	var bodies []*listing.Body
	if r.job.Function != "" {
		bodies, err = all.Of(ctx, r.job.Function)
	} else {
		bodies, err = all.WithLeaves(ctx)
	}
	if err != nil {
		return err
	}
	for _, body := range bodies {
		rows, err := r.rows(ctx, body)
		if err != nil && !listing.IsUnavailable(err) {
			return err
		}
		head := appendText([]byte{'{'}, `"module":`, r.Profile.Modules[body.Module].Path)
		head = appendText(head, `"symbol":`, r.Profile.Functions[body.Owner].Symbol)
		for i := range rows {
			row := &rows[i]
			out.buf = fmt.Appendf(append(out.buf, head...), `"address":"%#x","size":%d,`, row.Address, row.Size())
			out.buf = appendText(out.buf, `"text":`, row.Objdump(syntax))
			if file, line, _ := row.Position(); line != 0 {
				out.buf = fmt.Appendf(appendText(out.buf, `"file":`, file), `"line":%d,`, line)
			}
			out.printf("\"weight\":%d}\n", row.Self)
		}
	}
	return nil
}

// rows leaves out, if the job is scrubbed, what comes from the files and not from the profile: folders, and JITs' names.
func (r request) rows(ctx context.Context, body *listing.Body) ([]listing.Row, error) {
	rows, err := body.Rows(ctx)
	for i := 0; r.job.Scrub && i < len(rows); i++ {
		calls := make([]model.Call, len(rows[i].Calls))
		for j, call := range rows[i].Calls {
			call.File = call.File[strings.LastIndexAny(call.File, `/\`)+1:]
			calls[j] = call
		}
		if rows[i].Calls = calls; r.Profile.Modules[body.Module].Kind == model.Anonymous {
			rows[i].Reference.Symbol, rows[i].Reference.Offset = "", 0
		}
	}
	return rows, err
}

// maxListedBodies is how many of the functions into which one was inlined are listed.
const maxListedBodies = 5

func writeDisassembly(ctx context.Context, out *output, r request) error {
	syntax, err := code.ParseSyntax(r.job.Syntax)
	if err != nil {
		return err
	}
	all, err := listing.NewBodies(ctx, r.Selection, r.job.Code)
	if err != nil {
		return err
	}
	bodies, err := chosenBodies(ctx, r, all)
	if err != nil {
		return err
	}
	if r.Profile.Kind == model.Sampled {
		out.printf("%s\n\n", escape.Terminal(heading(r.Selection)))
	}
	for i, body := range bodies[:min(len(bodies), maxListedBodies)] {
		rows, err := r.rows(ctx, body)
		if err != nil {
			return err
		}
		if i > 0 {
			out.printf("\n")
		}
		writeBody(out, r, body, rows, syntax)
	}
	if left := len(bodies) - maxListedBodies; left > 0 {
		out.printf("\nThe instructions format also has %s with this code.\n", plural(left, "lighter function"))
	}
	return nil
}

// chosenBodies returns those of the job's function, or else the one where a dump or trace stopped, or the hottest.
func chosenBodies(ctx context.Context, r request, all *listing.Bodies) ([]*listing.Body, error) {
	if r.job.Function != "" {
		return all.Of(ctx, r.job.Function)
	}
	if r.Profile.Kind == model.Dump {
		d, err := dump.New(ctx, r.Selection)
		if err != nil {
			return nil, err
		}
		for _, g := range d.Groups {
			if stopped, _, ok := d.Site(g.Samples[0]); ok {
				return all.Around(ctx, stopped.Place)
			}
		}
	}
	for i := 0; r.Profile.Kind == model.Trace && i < r.Profile.Samples.Len(); i++ {
		if places := r.Profile.Stacks.Locations(r.Profile.Samples.At(i).Stack); r.Includes(i) && len(places) > 0 {
			return all.Around(ctx, places[0])
		}
	}
	bodies, err := all.WithLeaves(ctx)
	if err == nil && len(bodies) == 0 {
		err = errors.New("there are no samples to show")
	}
	return bodies[:min(len(bodies), 1)], err
}

func writeBody(out *output, r request, body *listing.Body, rows []listing.Row, syntax code.Syntax) {
	module, weighed := &r.Profile.Modules[body.Module], r.Profile.Kind == model.Sampled
	name := r.name(body.Owner)
	if len(name) > maxName {
		name = view.ShortName(&r.Profile.Functions[body.Owner])
	}
	out.printf("%s in %s", escape.Terminal(name), escape.Terminal(module.Label))
	if weighed {
		out.printf(": %s of the weight is in its own instructions", percent(r.Share(body.Self)))
	}
	out.printf("\n")
	if note := body.Note(module); note != "" {
		out.printf("%s\n", note)
	}
	margin, digits := "  ", len(strconv.FormatUint(body.Start+body.Size, 16))
	if weighed {
		margin = fmt.Sprintf("%7s %6s %6s", "", "", "")
		out.printf("\n%7s %6s %6s\n", "Samples", "Self", "Total")
	}
	lastPosition := ""
	for i, arrows := range listing.Arrows(rows) {
		row := &rows[i]
		text, reference := body.Spell(row, syntax)
		line := fmt.Sprintf("%s  %*x  %s %s", cmp.Or(figures(r.Selection, row, weighed), margin), digits, row.Address, arrows, text)
		line = strings.TrimRight(line+" "+reference, " ")
		if at := rowPosition(row); at != lastPosition && at != "" {
			line, lastPosition = fmt.Sprintf("%-*s  %s", len(margin)+digits+52, line, at), at
		}
		out.printf("%s\n", escape.Terminal(line))
	}
}

// figures returns a row's samples and shares, or an arrow where a dump's thread is. It is empty for a row without samples.
func figures(s *view.Selection, row *listing.Row, weighed bool) string {
	switch {
	case row.TotalSamples == 0:
		return ""
	case !weighed:
		return "=>"
	case row.Samples == 0:
		return fmt.Sprintf("%7s %6s %6s", "", "", percent(s.Share(row.Total)))
	}
	return fmt.Sprintf("%7d %6s %6s", row.Samples, percent(s.Share(row.Self)), percent(s.Share(row.Total)))
}

func rowPosition(row *listing.Row) string {
	file, line, inlined := row.Position()
	if line == 0 {
		return ""
	}
	if inlined != "" {
		inlined = " (" + elide(inlined, maxName) + ", inlined)"
	}
	return position(path.Base(file), line) + inlined
}
