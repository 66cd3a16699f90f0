package scrub

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A scrubber knows a profile's details and what stands in for each. Its numbering does not depend on the order of any table.
type scrubber struct {
	found   map[string]map[string]bool // by kind
	names   dictionary                 // of processes, hosts and the like
	folders dictionary                 // each with its last separator
	counts  map[string]int             // of the stand-ins, by their first word

	functions map[string]bool // the words of the functions' names on the line that is being scrubbed
}

// mentions are the ways in which logs and traces give details. The first group of each is the detail.
var mentions = []struct {
	kind, standIn, clue string
	pattern             *regexp.Regexp
}{
	{hosts, "host", " kernel: ", regexp.MustCompile(`\d:\d\d\S* (?:\d{4} )?([\w.-]+) kernel: `)},
	{hosts, "host", "]: ", regexp.MustCompile(`\d:\d\d\S* (?:\d{4} )?([\w.-]+) [^\s\[]+\[\d+\]: `)},
	{hosts, "host", "Linux version ", regexp.MustCompile(`Linux version \S+ \((\S+@[^\s)]+)\)`)},
	{commands, "command", "ommand line: ", regexp.MustCompile(`ommand line: (.+)`)},
	{processes, "process", "Comm: ", regexp.MustCompile(`Comm: (.{1,40}?)(?: Not tainted| Tainted:| Kdump:|$)`)},
	{processes, "process", "Comm: ", regexp.MustCompile(`Comm: (\S+)`)},
	{processes, "process", "task:", regexp.MustCompile(`task:(\S.*?)\s+state:`)},
	{processes, "process", " blocked for ", regexp.MustCompile(`task (.+):\d+ blocked for `)},
	{processes, "process", " stuck for ", regexp.MustCompile(`stuck for \d+s! \[(.+):\d+\]`)},
	{processes, "process", "while atomic: ", regexp.MustCompile(`while atomic: (.+)/\d+/0x`)},
	{processes, "process", "]: ", regexp.MustCompile(`([^\s\[\]]+)\[[1-9]\d*\]: `)},
	{processes, "process", "rocess ", regexp.MustCompile(`rocess \d+ \(([^)]+)\)`)},
}

// maxComm is where Linux cuts a process's name.
const maxComm = 15

// learn takes in a baseline as well, so that a program has one stand-in on both sides of a comparison.
func learn(p *model.Profile) *scrubber {
	s := &scrubber{found: map[string]map[string]bool{}, counts: map[string]int{}}
	for ; p != nil; p = p.Saved.Baseline {
		s.learn(p)
	}
	return s
}

func (s *scrubber) learn(p *model.Profile) {
	s.learnName(hosts, "host", p.Facts.Host)
	s.learnThreads(p.Threads)
	s.learnName(commands, "command", p.Facts.CommandLine) // after the processes: it may be just a program's name
	for _, line := range p.Text {
		for _, m := range mentions {
			if !strings.Contains(line, m.clue) {
				continue
			}
			if match := m.pattern.FindStringSubmatch(line); match != nil {
				s.learnName(m.kind, m.standIn, match[1])
			}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(s.found[hosts])) {
		if short, _, ok := strings.Cut(host, "."); ok {
			s.names.set(short, s.name(host))
		}
	}
	for _, m := range p.Modules {
		if name := m.Name(); len(name) > maxComm && s.found[processes][name[:maxComm]] {
			s.names.set(name, s.name(name[:maxComm]))
		}
	}
	s.learnLabels(p.LabelSets)
	s.learnFields(p.Annotations)
	s.learnPaths(p)
	s.learnDropped(p)
}

func (s *scrubber) note(kind, value string) {
	if s.found[kind] == nil {
		s.found[kind] = map[string]bool{}
	}
	s.found[kind][value] = true
}

func (s *scrubber) number(word string) string {
	s.counts[word]++
	return fmt.Sprintf("%s-%d", word, s.counts[word])
}

// learnName passes over the names that say nothing of a customer, and that symdrop's own advice uses.
func (s *scrubber) learnName(kind, standIn, name string) {
	if name == "" || name == "/" || name == "perf" || name == "swapper" || strings.HasPrefix(name, "swapper/") {
		return
	}
	s.note(kind, name)
	if !s.names.has(name) {
		s.names.set(name, s.number(standIn))
	}
}

func (s *scrubber) learnThreads(threads []model.Thread) {
	threads = slices.SortedFunc(slices.Values(threads), func(a, b model.Thread) int {
		return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.TID, b.TID), cmp.Compare(a.Comm, b.Comm),
			cmp.Compare(a.Process, b.Process), cmp.Compare(a.Container, b.Container), cmp.Compare(a.Cgroup, b.Cgroup))
	})
	for _, t := range threads {
		s.learnName(processes, "process", t.Process)
		if t.PID == t.TID {
			s.learnName(processes, "process", t.Comm)
		} else {
			s.learnName(processes, "thread", t.Comm)
		}
		s.learnName(containers, "container", t.Container)
		s.learnName(containers, "cgroup", t.Cgroup)
		if t.Cause.Message != "" {
			s.note(messages, t.Cause.Message)
		}
	}
}

// learnFields notes only the fields' names, since they may have millions of values.
func (s *scrubber) learnFields(annotations []model.Annotation) {
	seen := map[*model.Tracepoint]bool{nil: true}
	for _, a := range annotations {
		if !seen[a.Tracepoint] {
			seen[a.Tracepoint] = true
			for _, f := range a.Tracepoint.Fields {
				s.note(fields, f.Name)
			}
		}
	}
}

func (s *scrubber) learnLabels(sets [][]model.Label) {
	for _, set := range sets {
		for _, label := range set {
			if label.Numeric {
				s.note(labels, label.Key+"="+strconv.FormatInt(label.Number, 10))
				continue
			}
			s.note(labels, label.Key+"="+label.Text)
			if label.Text != "" && !s.names.has(label.Text) {
				s.names.set(label.Text, "label")
			}
		}
	}
}

func (s *scrubber) learnPaths(p *model.Profile) {
	files := map[string]bool{p.Name: true}
	for _, file := range symbolFiles(p) {
		files[file] = true
	}
	for _, m := range p.Modules {
		files[m.Path] = true
	}
	for i := range p.Places {
		for _, frame := range p.Places[i].Frames {
			files[frame.File] = true
		}
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		folder, _ := splitPath(file)
		if kept := standardPart(folder); kept != folder && !s.folders.has(folder) {
			s.note(paths, folder)
			s.folders.set(folder, kept+s.number("folder")+"/")
		}
	}
	if base := path.Base(p.Name); p.Name != "" && base != "perf.data" {
		s.note(paths, base)
		s.names.set(base, "recording")
	}

	note := func(text string) string {
		return s.scan(text, false, func(folder string) { s.note(paths, folder) })
	}
	p.Warnings.Map(note)
	for _, line := range p.Text {
		note(line)
	}
	for _, f := range p.Functions {
		note(f.Name)
	}
}

// symbolFiles returns the files that a profile uses, or names in its sentences.
func symbolFiles(p *model.Profile) []string {
	files := slices.Clone(p.Mentioned)
	for _, m := range p.Modules {
		files = append(files, m.Files...)
	}
	return files
}

// learnDropped notes the names of symbol files, in which people put hosts and tickets.
// A standard name is kept, and so is one that only repeats a module's or a source file's.
func (s *scrubber) learnDropped(p *model.Profile) {
	usual := map[string]bool{"kallsyms": true, "vmlinux": true, "System.map": true, "elf": true, "debug": true}
	for _, m := range p.Modules {
		stem, _, _ := strings.Cut(m.Name(), ".")
		usual[m.Name()], usual[stem], usual[stem+".so"] = true, true, true
		if m.Kind == model.KernelModule {
			usual[m.KernelName()+".ko"] = true
		}
	}
	var chosen []string
	for _, file := range symbolFiles(p) {
		if base := path.Base(file); !usual[strings.TrimSuffix(base, ".debug")] && path.Ext(base) != ".dwo" {
			chosen = append(chosen, base)
		}
	}
	slices.Sort(chosen)
	for _, base := range chosen {
		s.learnName(paths, "file", base)
	}
}
