package serve

import (
	"context"

	"github.com/symdrop/symdrop/internal/view/page"
)

func init() { register("listing", disassemble) }

type listingRequest struct {
	page.Request
	page.ListingOptions
}

func disassemble(ctx context.Context, s *Server, r listingRequest) (page.Listing, error) {
	result, err := s.result(ctx, r.Recording)
	if err != nil {
		return page.Listing{}, err
	}
	return page.Ask(ctx, &s.viewer, func(ctx context.Context, scene page.Scene) (page.Listing, error) {
		return page.GetListing(ctx, scene, result, r.ListingOptions)
	}, &r.Request, result.Profile, nil)
}
