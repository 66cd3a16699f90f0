package kdump

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symdrop/symdrop/internal/model"
)

// reportHeadings are how the kernel starts each kind of report. A line has both parts, the first at its start.
var reportHeadings = []struct {
	kind         model.ReportKind
	start, inner string
}{
	{model.Panic, "Kernel panic - ", ""},
	{model.HungTask, "INFO: task ", " for more than "},
	{model.Lockup, "", "BUG: soft lockup - CPU#"},
	{model.Lockup, "", "detected hard LOCKUP on cpu"},
	{model.Lockup, "BUG: workqueue lockup", ""},
	{model.Lockup, "", " self-detected stall on CPU"},
	{model.Lockup, "", " detected stalls on CPUs/tasks"},
	{model.OutOfMemory, "Out of memory", ""},
	{model.OutOfMemory, "Memory cgroup out of memory", ""},
	{model.OutOfMemory, "", ": page allocation failure: order:"},
	{model.Oops, "BUG: ", ""},
	{model.Oops, "kernel BUG at ", ""},
	{model.Oops, "general protection fault", ""},
	{model.Oops, "Oops: general protection fault", ""},
	{model.Oops, "Unable to handle kernel ", ""},
	{model.Oops, "divide error: ", " [#"},
	{model.Oops, "Oops: divide error: ", ""},
	{model.Oops, "SError Interrupt on CPU", ""},
}

// message returns a line of the log without its time.
func message(line string) string {
	_, text, _ := strings.Cut(line, "] ")
	return text
}

func reportsIn(log []string) (reports []model.LogReport) {
	for i, line := range log {
		text := message(line)
		for _, heading := range reportHeadings {
			if strings.HasPrefix(text, heading.start) && strings.Contains(text, heading.inner) {
				reports = append(reports, model.LogReport{Kind: heading.kind, Line: int32(i + 1)})
				break
			}
		}
	}
	return reports
}

// A crash is what the log says of why the kernel died. All but the line is known only if it did die of that.
type crash struct {
	line     string
	uptime   int64
	cpu      int
	tid      int32
	comm     string
	taint    uint64
	hasTaint bool
}

// taskHeading matches the line that starts the kernel's dump of a stack.
var taskHeading = regexp.MustCompile(`^CPU: (\d{1,4}) (?:UID: \d+ )?PID: (\d{1,7}) Comm: (.*?) (?:Kdump: loaded )?(?:Not tainted|Tainted: ([A-Za-z ]+?)) +\d+\.\d`)

// crashIn finds the last report in a log that says why the kernel died.
func crashIn(log []string, reports []model.LogReport) crash {
	c, at, panicked := crash{cpu: model.Unknown}, 0, false
	for _, report := range slices.Backward(reports) {
		if report.Kind == model.Panic || report.Kind == model.Oops {
			at, panicked = int(report.Line-1), panicked || report.Kind == model.Panic
			if c.line = message(log[at]); !strings.Contains(c.line, "Fatal exception") { // which only follows the oops that says more
				break
			}
		}
	}
	if c.line == "" {
		return c
	}
	// An oops may start the dump without a panic, but the kernel may also have lived on.
	const lastWords = 5 * time.Second
	if !panicked && timeOf(log[len(log)-1])-timeOf(log[at]) > lastWords {
		return c
	}
	if panicked {
		c.uptime = int64(timeOf(log[at]))
	}
	for _, line := range log[at:] {
		if found := taskHeading.FindStringSubmatch(message(line)); found != nil {
			tid, _ := strconv.Atoi(found[2]) // the pattern allows only a few digits
			c.cpu, _ = strconv.Atoi(found[1])
			c.tid, c.comm = int32(tid), found[3]
			c.taint, c.hasTaint = parseTaint(found[4])
			break
		}
	}
	return c
}

func timeOf(line string) time.Duration {
	stamp, _, _ := strings.Cut(line, "]")
	seconds, _ := time.ParseDuration(strings.TrimLeft(stamp, "[ ") + "s")
	return seconds
}

// parseTaint fails for a letter of a distribution's own.
func parseTaint(letters string) (mask uint64, ok bool) {
	for _, letter := range letters {
		if bit := strings.IndexRune(model.TaintLetters, letter); bit >= 0 {
			mask |= 1 << bit
		} else if letter != ' ' && letter != 'G' {
			return 0, false
		}
	}
	return mask, true
}
