package perfdata

import (
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// standIns lets all processes that map the same part of a file use one mapping for it, wherever each has it.
// Otherwise address randomisation would multiply the locations and stacks by the number of processes. See model.Shifts.
type standIns struct {
	mappings *mappingTable
	sampled  map[model.ModuleID]bool // the modules that were asked for

	known  intern.Pairs // from a process and its own mapping to an index in list
	list   []standIn
	recent [recentStandIns]recentStandIn

	// A process that maps one part several times needs as many stand-ins, since each can have only one shift.
	byPart map[filePart][]model.MappingID
	taken  map[takenPart]int
}

type standIn struct {
	mapping model.MappingID
	shift   uint64
}

const recentStandIns = 64

type recentStandIn struct {
	pid int32
	own model.MappingID
	standIn
}

type filePart struct {
	module       model.ModuleID
	offset, size uint64
}

type takenPart struct {
	pid int32
	filePart
}

func (s *standIns) find(pid int32, id model.MappingID) standIn {
	recent := &s.recent[id%recentStandIns]
	if recent.own == id && recent.pid == pid {
		return recent.standIn
	}
	index, isNew := s.known.Intern(uint64(pid), uint64(id), uint32(len(s.list)))
	if isNew {
		s.list = append(s.list, s.add(pid, id))
	}
	*recent = recentStandIn{pid, id, s.list[index]}
	return recent.standIn
}

func (s *standIns) add(pid int32, id model.MappingID) standIn {
	s.mappings.Lock()
	defer s.mappings.Unlock()
	r := s.mappings.recording
	own := r.Mappings[id]
	if s.sampled[own.Module] = true; r.Modules[own.Module].Kind == model.Anonymous {
		return standIn{mapping: id}
	}
	if s.byPart == nil {
		s.byPart, s.taken, r.Shifts = map[filePart][]model.MappingID{}, map[takenPart]int{}, model.Shifts{}
	}
	part := filePart{own.Module, own.Offset, own.End - own.Start}
	next := s.taken[takenPart{pid, part}]
	if s.taken[takenPart{pid, part}]++; next == len(s.byPart[part]) {
		s.byPart[part] = append(s.byPart[part], model.MappingID(len(r.Mappings)))
		r.Mappings = append(r.Mappings, own)
	}
	shared := s.byPart[part][next]
	shift := own.Start - r.Mappings[shared].Start
	if shift != 0 {
		r.Shifts[model.Shifted{PID: pid, Mapping: shared}] = shift
	}
	return standIn{shared, shift}
}
