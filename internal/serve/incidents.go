package serve

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/incident"
	"github.com/symdrop/symdrop/internal/session"
)

func init() { register("incidents", listIncidents) }

// knownIncidents is the last list that was made. It holds until the files or the choices change.
type knownIncidents struct {
	ticket, changes int
	list            []incident.Incident
}

// maxKeptRecording is the size of the largest recording that stays in memory only because it was listed.
const maxKeptRecording = 16 << 20

// listIncidents reads all of a ticket's recordings.
func listIncidents(_ context.Context, s *Server, args struct{ Ticket int }) ([]incident.Incident, error) {
	var known knownIncidents
	var changes int
	if s.locked(func() { known, changes = s.incidents, s.changes }); known.list != nil && known.ticket == args.Ticket && known.changes == changes {
		return known.list, nil
	}
	var all []incident.Incident
	err := s.onDemand(func(ctx context.Context) error {
		for _, r := range s.recordings() {
			if r.Ticket != args.Ticket || r.Copy {
				continue
			}
			found, err := s.incidentsOf(ctx, r.Recording)
			if err != nil && ctx.Err() != nil { // the list of files explains any other failure
				return err
			}
			all = append(all, found...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	list := incident.Group(all)
	s.locked(func() { s.incidents = knownIncidents{args.Ticket, changes, list} })
	return list, nil
}

func (s *Server) incidentsOf(ctx context.Context, r session.Recording) ([]incident.Incident, error) {
	var choices session.Choices
	var inView bool
	s.locked(func() { choices, inView = s.choices[r.Name], slices.ContainsFunc(s.finished, named(r.Name)) })
	p, err := s.session.Profile(ctx, r.Name, choices)
	if err == nil && !inView && r.Size > maxKeptRecording {
		err = s.session.Release(ctx, r.Name)
	}
	if err != nil {
		return nil, err
	}
	return incident.Of(ctx, r.Name, p)
}
