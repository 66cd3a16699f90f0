// Package serve answers the page's calls. It knows nothing of JavaScript, so it is tested natively; wasm/ is its bridge.
//
// To add a call, register a function in the init of the file that holds it, and run go generate, which writes the
// calls' TypeScript types to web/src/engine/calls.gen.ts.
package serve

//go:generate go test -run TestTypeScriptIsCurrent -update

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/symdrop/symdrop/internal/view/page"
)

type call struct {
	args, result reflect.Type
	do           func(ctx context.Context, s *Server, args []byte) (any, error)
}

var calls = map[string]call{}

// register adds a call. Its arguments and its result cross as JSON, except for the columns of a page.Columnar.
func register[Args, Result any](name string, do func(context.Context, *Server, Args) (Result, error)) {
	calls[name] = call{reflect.TypeFor[Args](), reflect.TypeFor[Result](), func(ctx context.Context, s *Server, text []byte) (any, error) {
		var args Args
		if err := json.Unmarshal(text, &args); err != nil {
			return nil, fmt.Errorf("the arguments of %s: %w", name, err)
		}
		return do(ctx, s, args)
	}}
}

// nothing is the arguments or the result of a call that has none.
type nothing struct{}

// A Reply is a call's result. The page gets the JSON's fields, and each array as one more.
type Reply struct {
	JSON []byte
	// Arrays holds slices of uint8, uint16, int32, uint32, float32 or float64, which become typed arrays.
	Arrays map[string]any
}

type outputKey struct{}

// outputOf returns where a call writes the Blob that comes with its result.
func outputOf(ctx context.Context) io.Writer { return ctx.Value(outputKey{}).(io.Writer) }

// Call runs a call by its name. Several may run at once.
func (s *Server) Call(ctx context.Context, name string, args []byte, output io.Writer) (reply Reply, err error) {
	c, known := calls[name]
	if !known {
		return Reply{}, fmt.Errorf("there is no call %q", name)
	}
	result, err := c.do(context.WithValue(ctx, outputKey{}, output), s, args)
	if err != nil {
		return Reply{}, err
	}
	if columnar, ok := result.(page.Columnar); ok {
		reply.Arrays = columnar.Columns()
	}
	reply.JSON, err = json.Marshal(result)
	return reply, err
}
