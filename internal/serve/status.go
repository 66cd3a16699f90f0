package serve

import (
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/session"
)

type status struct {
	Files      []session.FileStatus `json:"files"`
	Recordings []listedRecording    `json:"recordings"` // the default one first
}

type listedRecording struct {
	session.Recording
	// Original is an earlier recording with the same bytes. Copy says that it is in the same ticket, so that this one is not offered.
	Original string `json:"original,omitempty"`
	Copy     bool   `json:"copy,omitempty"`
}

func (s *Server) recordings() []listedRecording {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.session.Recordings()
	tickets := map[string]int{}
	for _, r := range all {
		tickets[r.Name] = r.Ticket
	}
	list := make([]listedRecording, len(all))
	for i, r := range all {
		list[i].Recording = r
		if ticket, present := tickets[s.originals[r.Name]]; present {
			list[i].Original, list[i].Copy = s.originals[r.Name], ticket == r.Ticket
		}
	}
	return list
}

// status returns what the page lists, and forgets the profiles of recordings that are gone.
func (s *Server) status() status {
	now := status{append([]session.FileStatus{}, s.session.Files()...), s.recordings()}
	byName := map[string]listedRecording{}
	for _, r := range now.Recordings {
		byName[r.Name] = r
	}
	for i, f := range now.Files {
		if r := byName[f.Name]; r.Copy {
			now.Files[i].Note = finding.Finding{Kind: finding.CopyOfRecording, Other: r.Original}.String()
		}
	}
	s.locked(func() {
		s.listed = now.Recordings
		s.finished = slices.DeleteFunc(s.finished, func(p finishedResult) bool { return byName[p.recording].Name == "" })
	})
	return now
}
