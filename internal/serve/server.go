package serve

import (
	"context"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view/page"
)

// A Host is the worker that a Server runs in.
type Host interface {
	source.Scratch
	// File returns a file that the page has shared with the worker.
	File(id uint32, size int64) File
	// Announce tells the page something that it did not ask for. The name is that of a field of announcements.
	Announce(name string, value any)
	// Yield is called often during long work, so that the worker can take its messages.
	Yield()
}

// A File is a dropped file, which the page knows by its id.
type File interface {
	source.Source
	ID() uint32
}

// announcements gives the type of each thing that is announced.
type announcements struct {
	Progress *progress `json:"progress"` // nil when the last long work has ended
	Status   status    `json:"status"`
}

// maxProfiles is how many profiles are kept up to date for the views: one that is shown, its baseline, and a ticket's default.
const maxProfiles = 3

// A Server is a session, with the last finished profiles of the recordings in view.
// The views read those, so the page stays usable while more files load.
type Server struct {
	host     Host
	session  *session.Session
	viewer   page.Viewer
	progress reporter

	mu        sync.Mutex // never held during long work
	choices   map[string]session.Choices
	changes   int               // grows when files or choices change
	archives  []catalog.Archive // that the last add left to be unpacked
	originals map[string]string // by the name of each recording that is a copy
	listed    []listedRecording // as the page last heard
	finished  []finishedResult  // the one used last comes last
	incidents knownIncidents

	// demand is the context of profiles that views ask for. It outlives their calls, and only Cancel ends it.
	demand     context.Context
	stopDemand context.CancelFunc
	demanded   int
	base       context.Context
}

// A finishedResult goes by the name of its file. A saved report's profile has another: that of the recording it was made from.
type finishedResult struct {
	*session.Result
	recording string
}

// New returns a server without files. Work that outlives a call runs in ctx.
func New(ctx context.Context, host Host) *Server {
	s := &Server{host: host, session: session.New(host), progress: reporter{host: host}, base: ctx}
	s.demand, s.stopDemand = context.WithCancel(ctx)
	return s
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// profile is result for the callers that need only the profile.
func (s *Server) profile(ctx context.Context, recording string) (*model.Profile, error) {
	r, err := s.result(ctx, recording)
	if err != nil {
		return nil, err
	}
	return r.Profile, nil
}

// result returns a recording as it was last named, and names it if it has not been. "" is the default one.
func (s *Server) result(ctx context.Context, recording string) (p *session.Result, err error) {
	s.locked(func() {
		if recording == "" && len(s.listed) > 0 {
			recording = s.listed[0].Name
		}
		if i := slices.IndexFunc(s.finished, named(recording)); i >= 0 {
			p = s.finished[i].Result
			s.keep(recording, p)
		}
	})
	if p != nil {
		return p, nil
	}
	err = s.onDemand(func(work context.Context) (err error) {
		p, err = s.refresh(work, recording)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, ctx.Err()
}

// onDemand does long work for a view, unless Cancel has paused that, and then tells the page what became of the files.
func (s *Server) onDemand(work func(context.Context) error) (err error) {
	var demand context.Context
	s.locked(func() {
		if demand, err = s.demand, s.demand.Err(); err == nil {
			s.demanded++
		}
	})
	if err != nil {
		return err
	}
	ctx, done := s.progress.begin(demand)
	err = work(ctx)
	done()
	s.locked(func() { s.demanded-- })
	s.host.Announce("status", s.status())
	return err
}

// refresh names a recording with the present files and choices.
func (s *Server) refresh(ctx context.Context, recording string) (*session.Result, error) {
	for {
		name := recording
		if name == "" {
			name = s.defaultRecording()
		}
		s.mu.Lock()
		changes, choices := s.changes, s.choices[name]
		s.mu.Unlock()
		var p *session.Result
		var err error
		if parts := s.partsOf(name); len(parts) > 1 {
			p, err = s.session.Merge(ctx, name, parts, choices)
		} else {
			p, err = s.session.Open(ctx, name, choices)
		}
		if err != nil {
			// A default recording that proved unreadable has made way for the next.
			if next := s.defaultRecording(); recording == "" && next != "" && next != name {
				continue
			}
			return nil, err
		}
		s.mu.Lock()
		current := changes == s.changes
		if current {
			s.keep(name, p)
		}
		s.mu.Unlock()
		if current {
			return p, nil
		}
	}
}

func (s *Server) defaultRecording() string {
	if all := s.session.Recordings(); len(all) > 0 {
		return all[0].Name
	}
	return ""
}

// keep needs the lock.
func (s *Server) keep(recording string, p *session.Result) {
	s.finished = append(slices.DeleteFunc(s.finished, named(recording)), finishedResult{p, recording})
	s.finished = slices.Delete(s.finished, 0, max(0, len(s.finished)-maxProfiles))
}

func (s *Server) forget(recording string) {
	s.locked(func() { s.finished = slices.DeleteFunc(s.finished, named(recording)) })
}

func named(name string) func(finishedResult) bool {
	return func(p finishedResult) bool { return p.recording == name }
}
