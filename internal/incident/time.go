package incident

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/symdrop/symdrop/internal/model"
)

// systemdCore is how systemd-coredump names a file: core.COMM.UID.BOOT.PID.MICROSECONDS. A core itself has no time.
var systemdCore = regexp.MustCompile(`^core\..*\.\d+\.[0-9a-f]{32}\.\d+\.(\d{10})\d{6}`)

func timeOfFile(p *model.Profile) string {
	seconds := p.Facts.StartTime / 1e9
	if name := systemdCore.FindStringSubmatch(path.Base(p.Name)); seconds == 0 && name != nil {
		seconds, _ = strconv.ParseInt(name[1], 10, 64)
	}
	if seconds == 0 {
		return ""
	}
	return time.Unix(seconds, 0).UTC().Format(time.DateTime) + " UTC"
}

const clock = `\d\d:\d\d:\d\d`

var (
	// A log's dates are kept as they are spelled, since many have no year or zone.
	date = regexp.MustCompile(strings.Join([]string{
		`\d{4}[-/.]\d\d[-/.]\d\d[T ]` + clock + `(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?`,
		`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? ` + clock + `(?: (?:19|20)\d\d\b)?`,
		`\b\d\d-\d\d ` + clock,            // logcat
		`\b[IWEF](?:\d{4}){1,2} ` + clock, // glog
	}, "|"))
	uptime = regexp.MustCompile(`\[ *(\d+\.\d{3})\d{0,3}\]`)
)

// A time lies at the start of a frame's line, or of a heading some lines above it.
const maxPrefixBytes, maxLinesAbove = 160, 12

// timeAbove returns the time that a text gives for one of its lines, counted from 1.
func timeAbove(text []string, line int) string {
	for i := min(line, len(text)) - 1; i >= max(line-1-maxLinesAbove, 0); i-- {
		prefix := text[i][:min(len(text[i]), maxPrefixBytes)]
		// A kernel's line also has the date on which that kernel was built.
		boot := uptime.FindStringSubmatchIndex(prefix)
		if boot != nil {
			prefix = prefix[:boot[0]]
		}
		if found := date.FindString(prefix); found != "" {
			return found
		}
		if boot != nil {
			return text[i][boot[2]:boot[3]] + " s after boot"
		}
	}
	return ""
}
