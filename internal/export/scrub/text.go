package scrub

import (
	"slices"
	"strings"
)

// A dictionary holds stand-ins, and finds which of its keys a text starts with.
type dictionary struct {
	standIns map[string]string
	lengths  []int // of the keys, in order
}

func (d *dictionary) has(key string) bool {
	_, ok := d.standIns[key]
	return ok
}

func (d *dictionary) set(key, standIn string) {
	if d.standIns == nil {
		d.standIns = map[string]string{}
	}
	d.standIns[key] = standIn
	if at, ok := slices.BinarySearch(d.lengths, len(key)); !ok {
		d.lengths = slices.Insert(d.lengths, at, len(key))
	}
}

// longest returns the longest key that text starts with, and that does not end in the middle of a word.
func (d *dictionary) longest(text string) string {
	fitting, _ := slices.BinarySearch(d.lengths, len(text)+1)
	for _, n := range slices.Backward(d.lengths[:fitting]) {
		if n > 0 && !midWord(text, n) && d.has(text[:n]) {
			return text[:n]
		}
	}
	return ""
}

func inWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

func midWord(text string, at int) bool {
	return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at])
}

// name returns the stand-in for a whole name.
func (s *scrubber) name(name string) string {
	if standIn, ok := s.names.standIns[name]; ok {
		return standIn
	}
	return name
}

// text scrubs a sentence or a line of a log.
func (s *scrubber) text(text string) string { return s.scan(text, true, func(string) {}) }

// pathsIn scrubs only the folders of a text, and so leaves a function that is called what a thread is.
func (s *scrubber) pathsIn(text string) string { return s.scan(text, false, func(string) {}) }

// scan replaces the folders in a text, telling met of each, and the names too if asked.
func (s *scrubber) scan(text string, names bool, met func(folder string)) string {
	if !names && !strings.ContainsAny(text, `/\`) {
		return text
	}
	var out []byte
	for at := 0; at < len(text); {
		var folder, name string
		if !midWord(text, at) {
			folder = s.folderAt(text, at)
			if names {
				name = s.names.longest(text[at:])
			}
		}
		switch {
		case len(name) > len(folder) && telling(name) && !s.isFunction(text, at, at+len(name)):
			out = append(out, s.name(name)...)
			at += len(name)
		case folder != "":
			if s.folder(folder) != folder {
				met(folder)
			}
			out = append(out, s.folder(folder)...)
			at += len(folder)
		default:
			out = append(out, text[at])
			at++
		}
	}
	return string(out)
}

// telling reports whether a name can be told from the numbers and small words around it.
func telling(name string) bool { return len(name) > 1 && strings.Trim(name, "0123456789") != "" }

const aroundPaths = " \t\"'`()[]<>,;=:@"

// folderAt returns the folder of a path that starts at an offset: a known one, or one that starts as only paths do.
func (s *scrubber) folderAt(text string, at int) string {
	if at > 0 && strings.IndexByte(aroundPaths+"*~", text[at-1]) < 0 {
		return ""
	}
	text = text[at:]
	known := s.folders.longest(text)
	if known == "" && !strings.HasPrefix(strings.TrimLeft(text[:min(3, len(text))], ".~"), "/") {
		return ""
	}
	if end := strings.IndexAny(text[len(known):], aroundPaths); end >= 0 {
		text = text[:len(known)+end]
	}
	folder, _ := splitPath(text)
	return folder
}

// folder returns what stands in for a folder, which ends with its separator.
func (s *scrubber) folder(folder string) string {
	if standIn, ok := s.folders.standIns[folder]; ok {
		return standIn
	}
	if kept := standardPart(folder); kept != folder {
		return kept + "folder/"
	}
	return folder
}

// standardFolders are the same on everybody's machine. Views need them to tell system code from the user's.
var standardFolders = strings.Fields(`. .. usr local bin sbin lib lib32 lib64 libexec include c++ bits gcc clang go src rustc
	x86_64-linux-gnu aarch64-linux-gnu i386-linux-gnu arm-linux-gnueabihf system apex debug modules boot tmp proc self PID sys`)

// standardPart returns the start of a folder that has only standard names.
func standardPart(folder string) string {
	rest := folder
	for {
		name, after, ok := strings.Cut(rest, "/")
		if !ok || name != "" && !slices.Contains(standardFolders, name) {
			return folder[:len(folder)-len(rest)]
		}
		rest = after
	}
}
