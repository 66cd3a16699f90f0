package addrspace

import "github.com/symdrop/symdrop/internal/model"

const hugePage = 2 << 20

// place adds a mapping. A program that moves its text onto huge pages leaves anonymous memory where its file was;
// such memory, which covers or continues a file's code on huge-page borders, keeps that file's identity.
func (t *Timeline) place(root *node, id model.MappingID) *node {
	m := t.recording.Mappings[id]
	switch t.kind(id) {
	case model.Anonymous:
		for _, neighbour := range []*node{root.overlap(m.Start, m.End), root.find(m.Start - 1), root.find(m.End)} {
			if text := t.asText(m, neighbour); text != 0 {
				return root.replace(m.Start, m.End, text)
			}
		}
	case model.UserFile:
		// /proc/PID/maps lists the moved start of a program before the part that is still its file.
		if before := root.find(m.Start - 1); before != nil && before.end == m.Start && t.kind(before.mapping) == model.Anonymous {
			if text := t.asText(t.recording.Mappings[before.mapping], leaf(m.Start, m.End, id)); text != 0 {
				root = root.replace(before.start, before.end, text)
			}
		}
	}
	return root.replace(m.Start, m.End, id)
}

// asText returns the anonymous mapping as a part of its neighbour's file, or 0 if it is not one.
func (t *Timeline) asText(anonymous model.Mapping, neighbour *node) model.MappingID {
	if neighbour == nil || t.kind(neighbour.mapping) != model.UserFile || (anonymous.Start|anonymous.End)%hugePage != 0 {
		return 0
	}
	file := t.recording.Mappings[neighbour.mapping]
	covers := anonymous.Start+hugePage > file.Start && anonymous.End < file.End+hugePage
	continues := anonymous.Start == file.End || anonymous.End == file.Start
	if !covers && !continues || anonymous.Start+file.Offset < file.Start && !covers {
		return 0
	}
	start := max(anonymous.Start, file.Start-min(file.Offset, file.Start))
	return t.recording.AddMapping(model.Mapping{Start: start, End: anonymous.End, Offset: file.Offset + start - file.Start, Module: file.Module})
}
