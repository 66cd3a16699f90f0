package session

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/name"
	"github.com/symdrop/symdrop/internal/store"
)

// AddStore adds a folder that is searched for what any ticket's recordings lack.
func (s *Session) AddStore(ctx context.Context, symbols *store.Store) error {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	s.stores = append(s.stores, symbols)
	s.index(s.catalog.Files()) // so that each recording is named again
	return nil
}

// RemoveStores takes out every store, with the files that came from them.
func (s *Session) RemoveStores() {
	var names []string
	for _, f := range s.catalog.Files() {
		if f.Ticket() == catalog.StoreTicket {
			names = append(names, f.Name)
		}
	}
	s.turn <- struct{}{}
	s.stores, s.fetched = nil, nil
	<-s.turn
	s.Remove(names...)
}

// fetch adds the files that naming found lacking, and reports whether there were any: from packages that were read
// only as far as they were wanted, and then from the stores in their order.
func (s *Session) fetch(ctx context.Context, recording *model.Recording, named *name.Result) (bool, error) {
	defer s.refresh()
	var lacking []model.Module
	for _, m := range named.Profile.Modules {
		if m.Detail != model.Lines {
			lacking = append(lacking, m.Module)
		}
	}
	wishes := match.Wishes(lacking)
	if resumed, err := s.catalog.Resume(ctx, wishes); resumed || err != nil || len(s.stores) == 0 {
		return resumed, err
	}
	wants := s.current.library.Wants(recording, named.Profile, named.Object)
	for _, symbols := range s.stores {
		inputs, err := symbols.Find(ctx, wants)
		if err != nil {
			return false, err
		}
		if s.fetched = slices.Concat(s.fetched, inputs); len(s.fetched) > 0 {
			break
		}
	}
	if len(s.fetched) == 0 {
		return false, nil
	}
	archives, err := s.catalog.Scan(ctx, s.fetched, wishes)
	for i := 0; i < len(archives) && err == nil; i++ {
		err = s.catalog.Unpack(ctx, archives[i], wishes)
	}
	if err == nil {
		s.fetched = nil
	}
	return true, err
}
