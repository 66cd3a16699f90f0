package grammar

import (
	"cmp"
	"encoding/json"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A Piece is one of the lines that a line of text holds.
type Piece struct {
	Text string
	Key  string // under which JSON or XML has it
}

// A Splitter unpacks lines that hold others: in JSON's strings, behind syslog's #012, or joined by a form.
// It rewrites a JSON or XML record that has a frame's parts as "label=value …". Records may span lines, so it must see them all in order.
type Splitter struct {
	levels []level // the records and arrays that are open
	pieces []Piece
}

type level struct {
	key     string
	fields  []byte
	located bool // the fields have an address or an offset
	filled  bool // something in it made a piece
	array   bool
}

const (
	maxLevels = 32
	maxFields = 16 << 10
)

var (
	syslogEscapes = strings.NewReplacer("#012", "\n", "#011", "\t", "#015", "")
	paddedIndex   = regexp.MustCompile(`^#01[12] \S|#01[12] pc `)
)

// Split returns the pieces of a line, which are valid until the next call. It reports false if the line is simply itself.
func (s *Splitter) Split(line string) ([]Piece, bool) {
	s.pieces = s.pieces[:0]
	if line == "" {
		return nil, false
	}
	if s.isJSON(line) {
		s.walkJSON(line)
		return s.pieces, true
	}
	if line[0] == '<' && s.element(line) {
		return s.pieces, true
	}
	s.levels = s.levels[:0]
	switch {
	case hasSyslogEscape(line):
		s.addLines(syslogEscapes.Replace(line), "")
	case strings.Count(line, `\n`) >= 2 && line[0] != '#':
		s.addLines(unescape(line), "")
	default:
		s.unjoin(line)
	}
	return s.pieces, len(s.pieces) > 0
}

// hasSyslogEscape tells syslog's octal escapes from the index of a frame.
func hasSyslogEscape(line string) bool {
	return strings.Contains(line, "#01") && (strings.Contains(line, "#011") || strings.Contains(line, "#012")) && !paddedIndex.MatchString(line)
}

func (s *Splitter) addLines(text, key string) {
	for line := range strings.Lines(text) {
		s.add(strings.TrimRight(line, "\r\n"), key)
	}
}

func (s *Splitter) add(text, key string) {
	s.pieces = append(s.pieces, Piece{text, key})
	if len(s.levels) > 0 {
		s.levels[len(s.levels)-1].filled = true
	}
}

// joints match where a line ended before a form, a log collector or a list joined it to the next. The group is what joins them.
var joints = []struct {
	sign    string // which each frame has
	pattern *regexp.Regexp
	least   int
}{
	{" #", regexp.MustCompile(`(\s)#\d+:?\s+(?:0x|pc |\[|[\w:]+ \()`), 2},
	{"[0x", regexp.MustCompile(`\) ?\[0x[0-9a-fA-F]+\](['"]?\]$|['"]?(?:[,;|]|\s|->)[\s,;|>'"-]*)`), 1},
	{"/0x", regexp.MustCompile(`(\s)\[ *\d+\.\d{6}\]`), 2},
	{"+", regexp.MustCompile(`[\w)]\+(?:0x[0-9a-f]+|\d+)(<-|;| <- | -> )[A-Za-z_/]`), 2},
}

func (s *Splitter) unjoin(line string) {
	const shortest = 40
	if len(line) < shortest {
		return
	}
	for _, joint := range joints {
		if strings.Count(line, joint.sign) < 2 || joint.sign == "+" && !strings.ContainsAny(line, "<;>") {
			continue
		}
		if matches := joint.pattern.FindAllStringSubmatchIndex(line, -1); len(matches) >= joint.least {
			start := 0
			for _, match := range matches {
				s.add(line[start:match[2]], "")
				start = match[3]
			}
			if start < len(line) {
				s.add(line[start:], "")
			}
			return
		}
	}
}

func (s *Splitter) isJSON(line string) bool {
	switch line[0] {
	case '#':
		return false
	case '"':
		end := endOfString(line, 0, len(line))
		return end > 0 && (end == len(line)-1 || line[end+1] == ':' || line[end+1:] == "," || strings.HasPrefix(line[end+1:], " :"))
	case ',':
		return strings.HasPrefix(line, `, "`) || strings.HasPrefix(line, ", {")
	case '{', '[', '}', ']':
		if strings.Trim(line, "{}[], ") == "" {
			return true
		}
	}
	return strings.Contains(line, `{"`) || strings.Contains(line, `{ "`) || strings.HasPrefix(line, `["`) || strings.Contains(line, `={level="`)
}

// walkJSON reads as much of JSON as a line holds, and gdb/MI's key="value" too. It checks nothing, as the text may be cut.
func (s *Splitter) walkJSON(line string) {
	key := ""
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			end := endOfString(line, i, len(line))
			if end < 0 {
				end = len(line)
			}
			if rest := strings.TrimLeft(line[min(end+1, len(line)):], " "); strings.HasPrefix(rest, ":") {
				key = line[i+1 : end]
			} else {
				s.value(key, line[i+1:end])
				key = ""
			}
			i = end
		case c == '=':
			key = line[strings.LastIndexAny(line[:i], "{[,= ")+1 : i]
		case c == '{' || c == '[':
			s.open(key, c == '[')
			key = ""
		case c == '}' || c == ']':
			s.close()
		case isDigit(c) && key != "":
			digits := len(line[i:]) - len(strings.TrimLeft(line[i:], "0123456789"))
			s.number(key, line[i:i+digits])
			i, key = i+digits-1, ""
		}
	}
}

func (s *Splitter) open(key string, array bool) {
	if len(s.levels) == maxLevels {
		s.levels = s.levels[:0]
	}
	s.levels = append(s.levels, level{key: cmp.Or(key, s.arrayKey()), array: array})
}

// arrayKey returns the key of the array that is open, if any.
func (s *Splitter) arrayKey() string {
	if last := len(s.levels) - 1; last >= 0 && s.levels[last].array {
		return s.levels[last].key
	}
	return ""
}

func (s *Splitter) close() {
	if len(s.levels) == 0 {
		return
	}
	closed := s.levels[len(s.levels)-1]
	s.levels = s.levels[:len(s.levels)-1]
	if closed.located {
		s.add(string(closed.fields[1:]), closed.key)
	} else if closed.array && closed.filled {
		s.add("", closed.key) // so that the next array is another stack
	}
}

func (s *Splitter) number(key, digits string) {
	switch roleOf(key) {
	case addressRole, baseRole, moduleOffsetRole, nameOffsetRole:
		if value, err := strconv.ParseUint(digits, 10, 64); err == nil {
			s.addField(key, strconv.FormatUint(value, 16))
		}
	case indexRole, lineRole:
		s.addField(key, digits)
	default:
	}
}

func (s *Splitter) value(key, raw string) {
	role := roleOf(key)
	if role != noRole && (role == nameRole || role == harmlessRole || !strings.Contains(raw, " ")) {
		s.addField(key, unescape(raw))
	} else if strings.ContainsAny(raw, " \t(\\") || strings.Contains(raw, "0x") {
		s.addLines(unescape(raw), cmp.Or(key, s.arrayKey()))
	}
}

func (s *Splitter) addField(key, value string) {
	if len(s.levels) == 0 {
		return
	}
	l := &s.levels[len(s.levels)-1]
	if len(l.fields)+len(value) < maxFields && isLabel(key) && !strings.Contains(value, `"`) {
		l.fields = append(l.fields, " "+key+`="`+value+`"`...)
		_, isNumber := textfile.Hex(value)
		role := roleOf(key)
		l.located = l.located || isNumber && (role == addressRole || role == moduleOffsetRole || role == baseRole)
	}
}

var commonEscapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "", `\"`, `"`, `\\`, `\`)

// unescape undoes the backslashes of a string, which need not be valid JSON.
func unescape(raw string) string {
	if !strings.Contains(raw, `\`) {
		return raw
	}
	var text string
	if json.Unmarshal([]byte(`"`+raw+`"`), &text) != nil {
		return commonEscapes.Replace(raw)
	}
	return text
}

// element reads a line of a <frame> as Valgrind writes it, and reports whether the line is one.
func (s *Splitter) element(line string) bool {
	tag, rest, _ := strings.Cut(line[1:], ">")
	switch {
	case line == "<frame>":
		s.open("frame", false)
	case len(s.levels) == 0:
		return false
	case line == "</frame>":
		s.close()
	case roleOf(tag) != noRole:
		s.addField(tag, html.UnescapeString(strings.TrimSuffix(rest, "</"+tag+">")))
	}
	return true
}

// Cell finds a frame that is one cell of a line, such as a row of CSV or a quoted value among others.
func (p *Parser) Cell(line string) (Frame, bool) {
	if !strings.Contains(line, "0x") || len(line) > maxLine {
		return Frame{}, false
	}
	for _, separators := range []string{`"`, "\t;|", ","} {
		if !strings.ContainsAny(line, separators) {
			continue
		}
		for cell := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
			if !strings.Contains(cell, "0x") {
				continue
			}
			if f, ok := p.Parse(strings.TrimSpace(cell)); ok && f.Lead == "" && !f.Any(Noisy|Labelled) && (f.Sure() || f.Has(HashIndex|HasAddress)) {
				return f, true
			}
		}
	}
	return Frame{}, false
}
