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
	return o.choice.resolve(session)
}

// findName accepts a name as it is listed, its last parts, a longer path that ends with it, or a folder that holds it alone.
func findName(names []string, typed, kind string) (string, error) {
	found := matchingNames(names, typed)
	if len(found) != 1 {
		return "", notOne(found, typed, kind)
	}
	return found[0], nil
}

// matchingNames returns the names that fit best.
func matchingNames(names []string, typed string) []string {
	typed = "/" + strings.TrimLeft(filepath.ToSlash(filepath.Clean(typed)), "/")
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == typed },
		func(name string) bool { return strings.HasSuffix(name, typed) },
		func(name string) bool { return strings.HasSuffix(typed, name) },
		func(name string) bool { return strings.Contains(name, typed+"/") },
	} {
		if found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fits("/" + name) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

func notOne(found []string, typed, kind string) error {
	if len(found) > 1 {
		return fmt.Errorf("%s may mean %s or %s", typed, found[0], found[1])
	}
	return fmt.Errorf("no %s is called %s; --list-files shows what was given", kind, typed)
}
