package symbolize

import (
	"context"
	"errors"
	"io/fs"

	"github.com/symdrop/symdrop/internal/incident"
)

// An Incident is a crash, as often as its stack was found, or a recording that holds no crash.
// Its texts are for people, and their wording may change.
type Incident struct {
	Crash bool
	Kind  string // such as "core dump" or "kernel log"
	Cause string // why it crashed, or else how much was recorded
	// Function is a crash's innermost function that is not part of reporting it, or a recording's hottest.
	Function    string
	Occurrences []Occurrence // at least one
}

// An Occurrence is where and when an incident was recorded.
type Occurrence struct {
	Recording string // one of Session.Recordings
	Line      int    // of the first frame in a text, from 1; otherwise 0
	Time      string // as the file gives it; "" if it does not
}

// Incidents reads every recording, and lists the crashes and recordings. Crashes come first, the most frequent on top.
// The options apply to each recording; their Recording is not used. One that cannot be read is left out, and Files says why.
func (s *Session) Incidents(ctx context.Context, options ProfileOptions) (list []Incident, _ error) {
	var all []incident.Incident
	for _, options.Recording = range s.Recordings() {
		p, err := s.Profile(ctx, options)
		if err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrClosed) {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := incident.Of(ctx, options.Recording, p.whole)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	for _, group := range incident.Group(all) {
		occurrences := make([]Occurrence, len(group.Occurrences))
		for i, at := range group.Occurrences {
			occurrences[i] = Occurrence(at)
		}
		list = append(list, Incident{group.Crash, group.Kind, group.Cause, group.Function, occurrences})
	}
	return list, nil
}
