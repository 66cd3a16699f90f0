package serve

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/inspect"
	"github.com/symdrop/symdrop/internal/model"
)

func init() {
	register("values", frameValues)
	inspection("members", members)
	inspection("globals", globals)
	inspection("memory", memory)
}

// inDump is the argument that all of these calls have.
type inDump struct {
	Recording string `json:"recording,omitempty"` // "" is the default one
}

func (d inDump) recording() string { return d.Recording }

// inspection registers a call that reads an open dump.
func inspection[Args interface{ recording() string }, Result any](name string, do func(context.Context, *inspect.Inspector, Args) (Result, error)) {
	register(name, func(ctx context.Context, s *Server, args Args) (none Result, _ error) {
		result, err := s.result(ctx, args.recording())
		if err != nil {
			return none, err
		}
		if result.Inspector == nil {
			return none, errors.New("that needs the dump itself")
		}
		ctx, done := s.progress.begin(ctx)
		defer done()
		return do(ctx, result.Inspector, args)
	})
}

type valuesRequest struct {
	inDump
	Sample int `json:"sample"`
	Depth  int `json:"depth"` // of a place in the sample's whole stack, from the leaf
}

// frameValues answers from the dump, or from a report that was saved with variables.
func frameValues(ctx context.Context, s *Server, args valuesRequest) (model.FrameValues, error) {
	result, err := s.result(ctx, args.Recording)
	if err != nil {
		return model.FrameValues{}, err
	}
	if result.Inspector != nil {
		return result.Inspector.Values(ctx, args.Sample, args.Depth)
	}
	if p := result.Profile; args.Sample >= 0 && args.Sample < p.Samples.Len() {
		if saved := p.Threads[p.Samples.At(args.Sample).Thread].Values; saved != nil {
			return saved.At(ctx, args.Depth)
		}
	}
	return model.FrameValues{Reason: model.NotInReport}, nil
}

type membersRequest struct {
	inDump
	Handle int    `json:"handle"`
	First  uint64 `json:"first,omitempty"`
}

type memberPage struct {
	Variables []model.Variable `json:"variables"`
	More      bool             `json:"more"`
}

func members(ctx context.Context, in *inspect.Inspector, args membersRequest) (memberPage, error) {
	variables, more, err := in.Members(ctx, args.Handle, args.First)
	return memberPage{variables, more}, err
}

type globalsRequest struct {
	inDump
	Name string `json:"name"`
}

func globals(ctx context.Context, in *inspect.Inspector, args globalsRequest) ([]model.Variable, error) {
	return in.Globals(ctx, args.Name)
}

type memoryRequest struct {
	inDump
	Address string `json:"address"` // in hex, since JavaScript's numbers are too short
	Length  int    `json:"length"`
}

type memoryBytes struct {
	Address string `json:"address"`
	Bytes   []int  `json:"bytes"` // -1 for one that the dump lacks
}

const maxMemoryLength = 4096

func memory(_ context.Context, in *inspect.Inspector, args memoryRequest) (memoryBytes, error) {
	address, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(args.Address)), "0x"), 16, 64)
	if err != nil {
		return memoryBytes{}, fmt.Errorf("%q is not an address in hex", args.Address)
	}
	return memoryBytes{fmt.Sprintf("%#x", address), in.Memory(address, min(max(args.Length, 0), maxMemoryLength))}, nil
}
