//go:build js

package main

import (
	"context"
	"encoding/json"
	"maps"
)

// A call is one entry of the table through which the page reaches the core. Each runs in a goroutine of its own.
// Its result goes to the page as JSON, unless it is a withArrays.
type call func(ctx context.Context, w *worker, args []byte) (any, error)

// calls returns the table.
func calls() map[string]call {
	table := map[string]call{
		"add":         handle(add),
		"remove":      handle(remove),
		"listedNames": handle(listedNames),
		"choose":      handle(choose),
		"resolve":     handle(resolve),
		"pause":       handle(pause),
		"status":      handle(listStatus),
		"formats":     handle(formats),
		"export":      handle(exportProfile),
		"decodeBlock": handle(decodeBlock),
	}
	maps.Copy(table, viewCalls)
	return table
}

// handle makes a call of a function whose arguments come as a JSON object.
func handle[Args, Result any](do func(context.Context, *worker, Args) (Result, error)) call {
	return func(ctx context.Context, w *worker, text []byte) (any, error) {
		var args Args
		if err := json.Unmarshal(text, &args); err != nil {
			return nil, err
		}
		return do(ctx, w, args)
	}
}

// withArrays is a result with large columns. The page gets Value's fields, and each column as a typed array.
type withArrays struct {
	Value any
	// Arrays holds slices of uint8, uint16, int32, uint32, float32 or float64, or of types defined as one of them.
	Arrays map[string]any
}
