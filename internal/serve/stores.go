package serve

import (
	"context"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/store"
)

func init() {
	register("addStore", addStore)
	register("removeStores", removeStores)
}

type storeRequest struct {
	Name  string
	Files []sharedFile // by their paths in the store
	Whole bool         // all are wanted, as a release's bundle is: a pasted stack may not say which program it is of
}

// addStore adds files that serve every ticket.
func addStore(ctx context.Context, s *Server, args storeRequest) (nothing, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	defer s.locked(func() { s.changes++ })
	var folder store.Dropped
	var inputs []catalog.Input
	for _, f := range args.Files {
		if data := s.host.File(f.ID, f.Size); args.Whole {
			inputs = append(inputs, catalog.Input{Name: f.Name, Data: data, Ticket: catalog.StoreTicket})
		} else {
			folder.Add(f.Name, data)
		}
	}
	if args.Whole {
		return nothing{}, s.session.Add(ctx, inputs)
	}
	return nothing{}, s.session.AddStore(ctx, store.New(args.Name, &folder, nil, s.host))
}

func removeStores(_ context.Context, s *Server, _ nothing) (nothing, error) {
	s.session.RemoveStores()
	s.locked(func() { s.changes++ })
	return nothing{}, nil
}
