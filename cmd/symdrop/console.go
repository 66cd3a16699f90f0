package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/symbolize"
	"golang.org/x/term"
)

// A console writes messages and, on a terminal, one line of progress.
type console struct {
	out      io.Writer
	terminal bool
	quiet    bool
	output   string // the file of -o, which may lie among the inputs

	mu      sync.Mutex
	due     time.Time // of the next progress line
	showing bool
}

func newConsole(out io.Writer) *console {
	return &console{out: out, terminal: isTerminal(out), due: time.Now().Add(time.Second / 2)}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const progressWidth = 72

func (c *console) progress(p symbolize.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.due) {
		return
	}
	step := escape.Terminal(p.Step)
	if p.Total > 0 {
		step = fmt.Sprintf("%3d%% %s", p.Done*100/p.Total, step)
	}
	fmt.Fprintf(c.out, "\r%-*.*s\r", progressWidth, progressWidth, step)
	c.due, c.showing = time.Now().Add(time.Second/10), true
}

func (c *console) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.showing {
		fmt.Fprintf(c.out, "\r%*s\r", progressWidth, "")
	}
	c.due, c.showing = time.Now().Add(time.Hour), false
}

func (c *console) printf(format string, args ...any) {
	if c.quiet {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.showing {
		fmt.Fprintf(c.out, "\r%*s\r", progressWidth, "")
	}
	fmt.Fprintln(c.out, "symdrop:", escape.Terminal(fmt.Sprintf(format, args...)))
	c.showing = false
}

// report tells of bad files and of what the recording warns of. The profile is nil if there is none.
func (c *console) report(session *symbolize.Session, profile *symbolize.Profile, chosenByDefault bool) {
	const maxNamed = 10
	var failed, unknown []string
	var output []symbolize.File
	if c.output != "" {
		output = session.FilesAt(c.output)
	}
	for f := range session.Files() {
		if f.Failed {
			failed = append(failed, f.Name+": "+f.Note)
		} else if f.Unknown && f.Archive == "" && !f.Used && !slices.Contains(output, f) {
			unknown = append(unknown, f.Name)
		}
	}
	quiet := c.quiet
	c.quiet = quiet && profile != nil // without a profile, these are the causes of the failure
	for _, message := range failed[:min(len(failed), maxNamed)] {
		c.printf("%s", message)
	}
	if len(failed) > maxNamed {
		c.printf("%d more files have faults; --list-files shows them", len(failed)-maxNamed)
	}
	if len(unknown) > maxNamed {
		unknown = append(unknown[:maxNamed], fmt.Sprintf("and %d more", len(unknown)-maxNamed))
	}
	if len(unknown) > 0 {
		c.printf("%s: not a recording, a symbol file or an archive of any known kind", strings.Join(unknown, ", "))
	}
	if c.quiet = quiet; profile == nil {
		return
	}
	if recordings := session.Recordings(); len(recordings) > 1 && chosenByDefault {
		c.printf("reading %s, one of %d recordings; --recording picks another, such as %s, --all prints each, and --merge reads them as one", recordings[0], len(recordings), recordings[1])
	}
	c.warn(profile)
}

func (c *console) warn(profile *symbolize.Profile) {
	for _, warning := range profile.Warnings() {
		c.printf("%s: %s", profile.Name(), warning)
	}
}

func printFiles(w io.Writer, session *symbolize.Session) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FILE\tKIND\tBUILD-ID\tUSE")
	for f := range session.Files() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", escape.Terminal(f.Name), f.Kind, f.BuildID, escape.Terminal(f.Note))
	}
	return table.Flush()
}
