package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/symbolize"
)

// resolveNames turns the files that options name into the session's names for them.
func (o *options) resolveNames(session *symbolize.Session) (err error) {
	var all []string
	for f := range session.Files() {
		all = append(all, f.Name)
	}
	p := &o.profile
	for module, file := range p.Assign {
		if p.Assign[module], err = findName(all, file, "file"); err != nil {
			return fmt.Errorf("--assign: %w", err)
		}
	}
	if p.Recording != "" {
		if p.Recording, err = findName(session.Recordings(), p.Recording, "recording"); err != nil {
			return fmt.Errorf("--recording: %w", err)
		}
	}
	return nil
}

// findName accepts a name as it is listed, its last parts, a longer path that ends with it, or a folder that holds it alone.
func findName(names []string, typed, kind string) (string, error) {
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
	return "", fmt.Errorf("no %s is called %s; --list-files shows what was given", kind, typed[1:])
}
