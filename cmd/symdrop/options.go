package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view"
)

const collectorFormat = "collector"

type options struct {
	paths      []string
	format     string
	output     string
	recording  string
	choices    session.Choices
	query      view.Query
	scrub      bool
	withSource bool
	listFiles  bool
	quiet      bool
	version    bool
}

const usage = `Usage: symdrop [options] FILE|FOLDER...

Give a recording (perf.data, pprof, a text trace, a gprofng experiment, a core or kernel dump)
with its binaries, debug files, vmlinux or kallsyms, in any order, packed or not. "-" is standard input.

Output:
  --format FORMAT        see below; the default is top, or text for traces and dumps
  -o FILE                write there, whole or not at all
  --scrub                leave out the host, command line, paths, process names and labels
  --with-source          put the given source text into an html report
  --list-files           only list the files, each with what it was taken for
  -q, --quiet            no progress and no warnings
  --version

Symbols:
  --recording NAME       which one to read, if there are several
  --assign MODULE=FILE   use this file for a module that the recording leaves open
  --kernel-slide HEX     the KASLR offset, if the recording does not give it

Filters:
  --event NAME           an event, or a pprof sample type
  --pid N,...  --tid N,...  --container NAME  --label KEY=VALUE
  --from SECONDS  --to SECONDS        counted from the first sample
  --space kernel|user    --hide-idle
  --focus FUNCTION       --focus-module MODULE    keep only the stacks through it
  --hide FUNCTION        --hide-module MODULE     charge its frames to their callers; may be repeated
  --fold-inlined         count inlined calls as the function that holds them
  --charge-system        charge system headers and libraries to their caller in your own code
  --short-names          shorten C++ and Rust names

Formats:
`

func printUsage(w io.Writer) {
	fmt.Fprint(w, usage)
	for _, format := range export.Formats() {
		fmt.Fprintf(w, "  %-22s %s\n", format.Name, format.About)
	}
}

func (o *options) flags() *flag.FlagSet {
	flags, q := flag.NewFlagSet("symdrop", flag.ContinueOnError), &o.query
	flags.SetOutput(io.Discard)
	for name, text := range map[string]*string{
		"format": &o.format, "o": &o.output, "recording": &o.recording, "event": &q.Event, "container": &q.Container,
		"label": &q.Label, "focus": &q.Focus, "focus-module": &q.FocusModule, "space": (*string)(&q.Space),
	} {
		flags.StringVar(text, name, "", "")
	}
	for name, on := range map[string]*bool{
		"scrub": &o.scrub, "with-source": &o.withSource, "list-files": &o.listFiles, "q": &o.quiet, "quiet": &o.quiet, "version": &o.version,
		"hide-idle": &q.HideIdle, "fold-inlined": &q.FoldInlined, "charge-system": &q.ChargeSystem, "short-names": &q.ShortNames,
	} {
		flags.BoolVar(on, name, false, "")
	}
	flags.Float64Var(&q.From, "from", 0, "")
	flags.Float64Var(&q.To, "to", 0, "")
	flags.Func("pid", "", appendIDs(&q.PIDs))
	flags.Func("tid", "", appendIDs(&q.TIDs))
	flags.Func("hide", "", appendText(&q.Hide))
	flags.Func("hide-module", "", appendText(&q.HideModules))
	flags.Func("assign", "", o.assign)
	flags.Func("kernel-slide", "", func(text string) error {
		slide, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
		if o.choices.KernelSlide = &slide; err != nil {
			return errors.New("it must be a hexadecimal number")
		}
		return nil
	})
	return flags
}

func appendText(list *[]string) func(string) error {
	return func(text string) error {
		*list = append(*list, text)
		return nil
	}
}

func appendIDs(list *[]int32) func(string) error {
	return func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			id, err := strconv.ParseInt(word, 10, 32)
			if err != nil {
				return errors.New("it must be numbers, separated by commas")
			}
			*list = append(*list, int32(id))
		}
		return nil
	}
}

func (o *options) assign(text string) error {
	module, file, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("it must be MODULE=FILE")
	}
	if o.choices.Assign == nil {
		o.choices.Assign = map[string]string{}
	}
	o.choices.Assign[module] = file
	return nil
}

// parseOptions accepts options before, between and after the paths.
func parseOptions(args []string, interactive bool) (o options, err error) {
	flags := o.flags()
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		rest := flags.Args()
		take := min(len(rest), 1)
		if used := len(args) - len(rest); used > 0 && args[used-1] == "--" {
			take = len(rest)
		}
		o.paths, args = append(o.paths, rest[:take]...), rest[take:]
	}
	switch {
	case o.format != "" && !slices.ContainsFunc(export.Formats(), func(f export.Format) bool { return f.Name == o.format }):
		return o, fmt.Errorf("there is no format %q", o.format)
	case !slices.Contains([]view.Space{view.AnySpace, view.KernelSpace, view.UserSpace}, o.query.Space):
		return o, errors.New("--space must be kernel or user")
	case len(o.paths) > 0 || o.version || o.format == collectorFormat:
	case interactive:
		return o, errors.New("give a recording and its symbol files, or a folder that holds them")
	default:
		o.paths = []string{"-"}
	}
	return o, nil
}

// resolveNames turns the files that options name into the session's names for them, and returns the recording's.
func (o *options) resolveNames(files *session.Session) (recording string, err error) {
	var all, recordings []string
	for _, f := range files.Files() {
		all = append(all, f.Name)
	}
	for _, r := range files.Recordings() {
		recordings = append(recordings, r.Name)
	}
	for module, file := range o.choices.Assign {
		if o.choices.Assign[module], err = findName(all, file); err != nil {
			return "", fmt.Errorf("--assign: %w", err)
		}
	}
	if o.recording != "" {
		if recording, err = findName(recordings, o.recording); err != nil {
			return "", fmt.Errorf("--recording: %w", err)
		}
	}
	return recording, nil
}

// findName accepts a name as it is listed, its last parts, a longer path that ends with it, or a folder that holds it alone.
func findName(names []string, typed string) (string, error) {
	typed = "/" + strings.TrimLeft(filepath.ToSlash(filepath.Clean(typed)), "/")
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == typed },
		func(name string) bool { return strings.HasSuffix(name, typed) },
		func(name string) bool { return strings.HasSuffix(typed, name) },
		func(name string) bool { return strings.Contains(name, typed+"/") },
	} {
		found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fits("/" + name) })
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return "", fmt.Errorf("%s may mean %s or %s", typed[1:], found[0], found[1])
		}
	}
	return "", fmt.Errorf("%s is not among them; --list-files shows what was given", typed[1:])
}
