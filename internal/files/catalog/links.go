package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/files/archive"
)

const (
	// maxLinkSteps bounds the path elements visited for one link, which also ends loops.
	maxLinkSteps = 256
	// maxFolderLinks bounds the links to one folder that are followed, since each names every file in it.
	maxFolderLinks = 4
)

// followLinks gives an archive's members the names of the links to them, or to the folder that they are in:
// perf archive links .build-id/f5/962b… to a folder. The names are paid for from room.
func followLinks(parent *File, links []archive.Member, room *budget.Budget) {
	if len(links) == 0 {
		return
	}
	targets := map[string]string{}
	for _, link := range links {
		targets[link.Path] = link.Link
		parent.aliases = append(parent.aliases, link.Path)
	}
	files, folders := map[string]*File{}, map[string][]*File{}
	for _, member := range parent.members {
		files[member.path] = member
		folder := path.Dir(member.path)
		folders[folder] = append(folders[folder], member)
	}
	name := func(f *File, alias string) {
		if *room > 0 {
			f.Links = append(f.Links, parent.Name+"/"+alias)
			room.Spend(int64(len(parent.Name) + len(alias)))
		}
	}
	followed := map[string]int{}
	for _, link := range links {
		target, ok := resolve(link.Link, targets, files)
		if !ok {
			continue
		}
		if file := files[target]; file != nil {
			name(file, link.Path)
		} else if followed[target]++; followed[target] <= maxFolderLinks {
			for _, file := range folders[target] {
				name(file, link.Path+"/"+path.Base(file.path))
			}
		}
	}
	for _, member := range parent.members {
		slices.Sort(member.Links)
		member.Links = slices.Compact(member.Links)
	}
}

// resolve follows the links in each element of a path.
func resolve(name string, targets map[string]string, files map[string]*File) (string, bool) {
	end := 0
	for range maxLinkSteps {
		if files[name] != nil || end >= len(name) {
			return name, true
		}
		if next := strings.IndexByte(name[end+1:], '/'); next >= 0 {
			end += 1 + next
		} else {
			end = len(name)
		}
		if target, ok := targets[name[:end]]; ok {
			name, end = strings.TrimPrefix(target+name[end:], "./"), 0
			if len(name) > 4096 {
				break
			}
		}
	}
	return "", false
}

// perf's build-id cache, and so perf archive, keeps a program as PATH/BUILDID/elf, beside "debug" and "probes".

// cachedProgram returns the name of the program that a file in perf's cache is a copy of, or "".
func cachedProgram(name string) string {
	folder, base := path.Split(name)
	program, id := path.Split(strings.TrimSuffix(folder, "/"))
	if base != "elf" && base != "debug" || program == "" || !isHex(id, 16) || path.Base(path.Dir(path.Clean(program))) == ".build-id" {
		return ""
	}
	return path.Base(program)
}

func isProbeCache(name string) bool {
	return path.Base(name) == "probes" && isHex(path.Base(path.Dir(name)), 16)
}

func isHex(text string, least int) bool {
	return len(text) >= least && strings.Trim(text, "0123456789abcdef") == ""
}
