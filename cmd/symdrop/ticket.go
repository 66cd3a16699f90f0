package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/symbolize"
)

// checkWholeTicket refuses what makes sense only for one recording.
func (o *options) checkWholeTicket() error {
	switch {
	case !o.all && !o.listRecordings:
	case o.listFiles || o.all && o.listRecordings:
		return errors.New("give only one of --all, --list-recordings and --list-files")
	case o.export.Scrub:
		return errors.New("--scrub is for one recording, since a list of all names their files")
	case len(o.choice.recordings)+len(o.choice.baseline) > 0 || o.choice.merge:
		return errors.New("--recording, --baseline and --merge go with neither --all nor --list-recordings")
	case o.listRecordings && (o.format != "" || !reflect.ValueOf(o.filter).IsZero()):
		return errors.New("--list-recordings goes with neither --format nor a filter")
	case !slices.Contains([]string{"", "text", "top", "missing"}, o.format):
		return fmt.Errorf("--all writes text, top or missing; for %s, pick one recording with --recording", o.format)
	}
	return nil
}

// printTicket lists every crash and recording and, for --all, goes on to print each recording.
func printTicket(ctx context.Context, opts options, session *symbolize.Session, console *console, write func(func(io.Writer) error) error) error {
	incidents, err := session.Incidents(ctx, opts.profile)
	if err != nil {
		return err
	}
	if console.report(session, nil, false); len(incidents) == 0 {
		return symbolize.ErrNoRecording
	}
	names := session.Recordings()
	profiles := make([]*symbolize.Profile, len(names))
	for i, name := range names {
		opts.profile.Recording = name
		if profiles[i], err = session.Profile(ctx, opts.profile); err != nil {
			return err
		}
		for _, warning := range profiles[i].Warnings() {
			console.printf("%s: %s", name, warning)
		}
	}
	return write(func(w io.Writer) error {
		if err := printIncidents(w, incidents); err != nil || !opts.all {
			return err
		}
		for i, profile := range profiles {
			fmt.Fprintf(w, "\n==> %s <==\n", escape.Terminal(names[i]))
			filtered, err := profile.Filter(opts.filter)
			if err != nil { // such as an event that only the other recordings have
				fmt.Fprintln(w, escape.Terminal(err.Error()))
			} else if err := filtered.Export(ctx, w, opts.format, opts.export); err != nil {
				return err
			}
		}
		return nil
	})
}

// maxRepeatsListed is how many occurrences of one stack get a line.
const maxRepeatsListed = 5

func printIncidents(w io.Writer, incidents []symbolize.Incident) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	cell := func(text string) string { return cmp.Or(escape.Terminal(strings.Join(strings.Fields(text), " ")), "-") }
	fmt.Fprintln(table, "COUNT\tKIND\tTIME\tWHERE\tTOP FUNCTION\tCAUSE")
	for _, incident := range incidents {
		all := incident.Occurrences
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\n",
			len(all), incident.Kind, cell(all[0].Time), cell(placeOf(all[0])), cell(incident.Function), cell(incident.Cause))
		for _, at := range all[1:min(len(all), maxRepeatsListed)] {
			fmt.Fprintf(table, "\t\t%s\t%s\t\t\n", cell(at.Time), cell(placeOf(at)))
		}
		if len(all) > maxRepeatsListed {
			fmt.Fprintf(table, "\t\t\tand %d more\t\t\n", len(all)-maxRepeatsListed)
		}
	}
	return table.Flush()
}

func placeOf(at symbolize.Occurrence) string {
	if at.Line == 0 {
		return at.Recording
	}
	return fmt.Sprintf("%s:%d", at.Recording, at.Line)
}
