package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symdrop/symdrop/symbolize"
)

const collectorFormat = "collector"

func allFormats() []symbolize.Format {
	return append(symbolize.Formats(), symbolize.SpecialFormats()...)
}

type options struct {
	paths     []string
	stores    []string
	store     symbolize.StoreOptions
	format    string
	output    string // "" is standard output
	choice    choice
	profile   symbolize.ProfileOptions
	filter    symbolize.Filter
	export    symbolize.ExportOptions
	listFiles bool
	quiet     bool
	version   bool
	help      bool

	listRecordings, all bool
}

// A setter takes an option's value. Its error says what the value must be.
type setter func(value string) error

func (o *options) switches() map[string]*bool {
	q := &o.filter
	return map[string]*bool{
		"scrub": &o.export.Scrub, "with-source": &o.export.WithSource, "list-files": &o.listFiles, "list-recordings": &o.listRecordings, "all": &o.all,
		"summary": &o.export.Summary, "no-index": &o.store.NoIndex, "variables": &o.export.Variables, "tasks": &o.profile.Tasks,
		"q": &o.quiet, "quiet": &o.quiet, "version": &o.version, "h": &o.help, "help": &o.help,
		"merge": &o.choice.merge, "inverted": &o.export.Inverted, "join-processes": &o.export.JoinProcesses, "fold-recursion": &q.FoldRecursion,
		"hide-idle": &q.HideIdle, "fold-inlined": &q.FoldInlined, "charge-system": &q.ChargeSystem, "short-names": &q.ShortNames,
	}
}

func (o *options) setters() map[string]setter {
	var formats []string
	for _, format := range allFormats() {
		formats = append(formats, format.Name)
	}
	q := &o.filter
	return map[string]setter{
		"format": oneOf(&o.format, formats...), "o": text(&o.output),
		"syntax":    oneOf(&o.export.Syntax, "att", "intel"),
		"recording": texts(&o.choice.recordings), "baseline": texts(&o.choice.baseline), "assign": o.assign, "kernel-slide": o.slide, "symbols": texts(&o.stores),
		"by": oneOf(&o.export.By, "process", "thread", "module", "container", "processor", "line"), "function": text(&o.export.Function),
		"event": text(&q.Event), "pid": ids(&q.PIDs), "tid": ids(&q.TIDs), "container": text(&q.Container), "label": o.label,
		"wait": text(&q.Wait), "where": text(&q.Where), "weight": text(&q.Weight),
		"from": seconds(&q.From), "to": seconds(&q.To), "space": oneOf(&q.Space, "kernel", "user"),
		"focus": text(&q.Focus), "focus-module": text(&q.FocusModule), "hide": texts(&q.Hide), "hide-module": texts(&q.HideModules),
	}
}

// Any other option is refused the second time: silently keeping the last of two filters would give a wrong answer.
var repeatable = []string{"recording", "assign", "symbols", "pid", "tid", "hide", "hide-module"}

// parseOptions accepts options before, between and after the paths, which the flag package does not.
func parseOptions(args []string) (o options, err error) {
	switches, setters, given := o.switches(), o.setters(), map[string]bool{}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			o.paths = append(o.paths, args[i+1:]...)
			break
		}
		if args[i] == "-" || !strings.HasPrefix(args[i], "-") {
			o.paths = append(o.paths, args[i])
			continue
		}
		option, value, attached := strings.Cut(args[i], "=")
		name := strings.TrimPrefix(option[1:], "-")
		if !attached && setters[name] != nil && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch {
		case switches[name] != nil && attached && value != "true" && value != "false":
			err = errors.New("takes no value but true or false")
		case switches[name] != nil:
			*switches[name] = value != "false"
		case setters[name] == nil:
			err = errors.New("is not an option")
		case value == "":
			err = errors.New("needs a value")
		case given[name] && !slices.Contains(repeatable, name):
			err = errors.New("may be given only once")
		default:
			if err = setters[name](value); err != nil {
				err = fmt.Errorf("must be %w, not %q", err, value)
			}
		}
		if err != nil {
			return o, fmt.Errorf("%s %w", option, err)
		}
		given[name] = true
	}
	if given["to"] && o.filter.To <= o.filter.From {
		return o, errors.New("--to must be later than --from, which is 0 by default")
	}
	return o, nil
}

// settle fills in the defaults, and refuses options that do not go together.
func (o *options) settle(stdin io.Reader, terminalOut bool) error {
	o.export.Page = page
	if o.output == "-" {
		o.output = ""
	}
	if err := cmp.Or(o.choice.check(), o.settleFormat(), o.checkWholeTicket()); err != nil {
		return err
	}
	switch {
	case o.listFiles && (o.export.Scrub || o.format != ""):
		return errors.New("--list-files goes with neither --scrub nor --format")
	case terminalOut && o.output == "" && (o.format == "pprof" || o.format == "html" || o.writesBundle()):
		return fmt.Errorf("%s is not for a terminal: give -o FILE", o.format)
	case len(o.paths) > 0 || o.format == collectorFormat:
	case isTerminal(stdin):
		return errors.New("give a recording and its symbol files, or a folder that holds them")
	default:
		o.paths = []string{"-"}
	}
	o.paths = o.choice.withBaseline(o.paths)
	for _, path := range o.paths {
		info, _ := os.Stat(path)
		if path == "-" {
			info = statStream(stdin)
		}
		if sameFile(info, o.output) {
			return overwriteError{name: o.output}
		}
	}
	return nil
}

func (o *options) writesBundle() bool { return o.format == "symbols" || o.format == "symbols-html" }

// settleFormat lets an option that is for certain formats choose the first of them, and refuses it with any other.
func (o *options) settleFormat() error {
	e := &o.export
	for _, option := range []struct {
		name    string
		given   bool
		formats []string
	}{
		{"baseline", len(o.choice.baseline) > 0, []string{"compare", "html"}},
		{"by", e.By != "", []string{"top", "csv"}},
		{"function", e.Function != "", []string{"calls", "disassembly", "wakers"}},
		{"inverted", e.Inverted, []string{"tree", "svg"}},
	} {
		if !option.given {
			continue
		}
		if o.format = cmp.Or(o.format, option.formats[0]); !slices.Contains(option.formats, o.format) {
			return fmt.Errorf("--%s goes with the format %s, not with %s", option.name, strings.Join(option.formats, " or "), o.format)
		}
	}
	if o.writesBundle() && (len(o.stores) > 0 || e.Scrub) {
		return errors.New("a bundle holds the files that are given, with their source paths, so it takes neither --symbols nor --scrub")
	}
	if e.WithSource && o.format != "html" {
		return errors.New("--with-source needs --format=html")
	}
	return nil
}

func text(to *string) setter {
	return func(value string) error {
		*to = value
		return nil
	}
}

func texts(to *[]string) setter {
	return func(value string) error {
		*to = append(*to, value)
		return nil
	}
}

func oneOf(to *string, words ...string) setter {
	return func(value string) error {
		if *to = value; !slices.Contains(words, *to) {
			return fmt.Errorf("one of %v", words)
		}
		return nil
	}
}

func ids(to *[]int) setter {
	return func(value string) error {
		for word := range strings.SplitSeq(value, ",") {
			id, err := strconv.ParseUint(word, 10, 31)
			if err != nil {
				return errors.New("numbers, separated by commas")
			}
			*to = append(*to, int(id))
		}
		return nil
	}
}

func seconds(to *time.Duration) setter {
	return func(value string) error {
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || n < 0 || math.IsNaN(n) {
			return errors.New("seconds since the first sample")
		}
		*to = time.Duration(math.Round(min(n*1e9, 1<<62)))
		return nil
	}
}

func (o *options) label(value string) error {
	if o.filter.Label = value; !strings.Contains(value, "=") {
		return errors.New("KEY=VALUE")
	}
	return nil
}

func (o *options) slide(value string) error {
	slide, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(value), "0x"), 16, 64)
	if o.profile.KernelSlide = &slide; err != nil {
		return errors.New("a hexadecimal number")
	}
	return nil
}

func (o *options) assign(value string) error {
	module, file, _ := strings.Cut(value, "=")
	if module == "" || file == "" {
		return errors.New("MODULE=FILE")
	}
	if earlier, ok := o.profile.Assign[module]; ok && earlier != file {
		return errors.New("one file for each module")
	}
	if o.profile.Assign == nil {
		o.profile.Assign = map[string]string{}
	}
	o.profile.Assign[module] = file
	return nil
}
