package serve

import (
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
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
	// Parts are the recordings that it is the sum of, if it is no file.
	Parts []string `json:"parts,omitempty"`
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

// series lists each set of recordings that can be shown as one.
func (s *Server) series() (list []listedRecording) {
	copies, fingerprints := map[string]bool{}, map[string]string{}
	for _, r := range s.recordings() {
		copies[r.Name], fingerprints[r.Name] = r.Copy, r.Fingerprint
	}
	for _, series := range s.session.Series(copies) {
		fingerprint := fmt.Sprintf("%s.%d", fingerprints[series.Recordings[0]], len(series.Recordings))
		whole := session.Recording{Name: series.Name, Format: series.Format, Kind: model.Sampled, Ticket: series.Ticket, Fingerprint: fingerprint}
		list = append(list, listedRecording{Recording: whole, Parts: series.Recordings})
	}
	return list
}

// partsOf returns the files that a recording is read from.
func (s *Server) partsOf(recording string) []string {
	for _, series := range s.series() {
		if series.Name == recording {
			return series.Parts
		}
	}
	return []string{recording}
}

// status returns what the page lists, and forgets the profiles of recordings that are gone.
func (s *Server) status() status {
	now := status{append([]session.FileStatus{}, s.session.Files()...), append(s.recordings(), s.series()...)}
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
