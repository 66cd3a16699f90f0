package export

import (
	"context"
	"encoding/hex"
	"math"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// lacking returns the selection's modules for which another file would add something, heaviest first.
func lacking(p *model.Profile, summary *view.Summary) []view.ModuleShare {
	var modules []view.ModuleShare
	for _, m := range summary.Modules {
		// A kernel log's frames are in no sample.
		if !m.Next.IsZero() && (m.Frames > 0 || len(p.Text) > 0) {
			modules = append(modules, m)
		}
	}
	return modules
}

var detailPhrases = map[model.Detail]string{
	"": "no names", model.NoDetail: "no names", model.ExportedNames: "exported names only",
	model.Names: "names but no lines", model.Lines: "names and lines",
}

// writeGaps writes what is missing and which stacks are cut, with the cure for each.
func writeGaps(out *output, s *view.Selection, summary *view.Summary, maxModules int) {
	modules := lacking(s.Profile, summary)
	if len(modules) == 0 {
		writeNothingToDrop(out, summary)
	} else {
		out.printf("Missing:\n")
	}
	for _, m := range modules[:min(len(modules), maxModules)] {
		out.printf("  %s: %s", escape.Terminal(m.Label), detailPhrases[m.Detail])
		if s.Profile.Kind == model.Sampled {
			out.printf(" (self %s, total %s)", percent(s.Share(m.Self)), percent(s.Share(m.Total)))
		}
		out.printf("\n")
		if strings.Contains(m.Path, "/") && m.Kind != model.Anonymous {
			out.printf("    path      %s\n", escape.Terminal(m.Path))
		}
		if m.BuildID != "" && m.Next.BuildID == "" {
			out.printf("    build-id  %s\n", escape.Terminal(m.BuildID))
		}
		for _, note := range m.Notes.Strings() {
			out.printf("    %s\n", escape.Terminal(note))
		}
		out.printf("    %s\n", escape.Terminal(m.Next.String()))
	}
	if left := len(modules) - maxModules; left > 0 {
		out.printf("  The missing format also lists %s.\n", plural(left, "lighter module"))
	}
	writeUnverified(out, s.Profile, summary, maxModules)
	if len(summary.Cuts) > 0 {
		out.printf("\nCut stacks:\n")
	}
	for _, cut := range summary.Cuts {
		out.printf("  %d of %d: %s\n", cut.Samples, s.Samples, escape.Terminal(strings.TrimSpace(cut.Why+". "+cut.Cure)))
	}
}

func writeMissing(ctx context.Context, out *output, r request) error {
	summary, err := view.Summarize(ctx, r.Selection)
	if err != nil {
		return err
	}
	p := r.Profile
	filters, selected := strings.Join(r.Filters(), ", "), ""
	if filters != "" {
		selected = amount(r.Selection)
	}
	for _, fact := range [][2]string{
		{"Recording", title(p)}, {"Host", p.Facts.Host}, {"Kernel", p.Facts.KernelRelease}, {"Machine", p.Facts.Arch},
		{"Filters", filters}, {"Selected", selected}, {"Named", percent(summary.Named) + " of frames"},
	} {
		if fact[1] != "" {
			out.printf("%-10s %s\n", fact[0], escape.Terminal(fact[1]))
		}
	}
	for _, warning := range p.Warnings.Strings() {
		out.printf("%-10s %s\n", "Warning", escape.Terminal(warning))
	}
	out.printf("\n")
	writeGaps(out, r.Selection, summary, math.MaxInt)
	return nil
}

const debuginfodStart = `#!/bin/sh
# Fetches the files that symdrop lacks. Run it on a connected machine, with DEBUGINFOD_URLS set,
# and drop the folder that it fills on symdrop.
#
#   sh THIS-SCRIPT [FOLDER]
set -u
folder=${1:-symdrop-symbols}
command -v debuginfod-find >/dev/null || { echo 'debuginfod-find is not installed: it is part of elfutils.' >&2; exit 2; }
[ -n "${DEBUGINFOD_URLS:-}" ] || { echo "Set DEBUGINFOD_URLS to your distribution's server." >&2; exit 2; }
mkdir -p -- "$folder" || exit 2
failures=0

# fetch debuginfo|executable BUILD-ID NAME
fetch() {
  if file=$(debuginfod-find "$1" "$2") && cp -f -- "$file" "$folder/$2.$1"; then
    printf 'fetched    %s of %s\n' "$1" "$3"
  else
    printf 'not found  %s of %s (%s)\n' "$1" "$3" "$2" >&2
    failures=$((failures + 1))
  fi
}

`

func writeDebuginfod(ctx context.Context, out *output, r request) error {
	summary, err := view.Summarize(ctx, r.Selection)
	if err != nil {
		return err
	}
	out.printf("%s", debuginfodStart)
	writeFilters(out, "# ", r.Filters(), "")
	for _, m := range lacking(r.Profile, summary) {
		if !writeFetch(out, "debuginfo", m.BuildID, m.Label) {
			out.printf("# No build-id was recorded for %s.\n", escape.Terminal(m.Label))
		}
		if m.Kind == model.UserFile { // unwinding needs the tables, which a debug file lacks
			writeFetch(out, "executable", m.BuildID, m.Label)
		}
		for _, id := range m.Companions {
			writeFetch(out, "debuginfo", id, "the dwz file of "+m.Label)
		}
	}
	out.printf("\n[ \"$failures\" -eq 0 ]\n")
	return nil
}

func writeFetch(out *output, kind, buildID, name string) bool {
	id, err := hex.DecodeString(match.UnpaddedID(buildID))
	if err != nil || len(id) == 0 {
		return false
	}
	out.printf("fetch %s %x %s\n", kind, id, escape.Shell(name))
	return true
}
