//go:build js

// The wasm command is the core as the page's workers run it: files in, messages out. Its other half is web/src/worker.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"syscall/js"

	"github.com/symdrop/symdrop/internal/base/task"
)

func main() {
	tuneCollector()
	b := bridge{table: calls(), worker: newWorker(), running: map[uint32]context.CancelFunc{}}
	js.Global().Call("symdropStarted", map[string]any{
		"call":  entry(func(args []js.Value) { b.start(uint32(args[0].Int()), args[1].String(), args[2].String()) }),
		"abort": entry(func(args []js.Value) { b.abort(uint32(args[0].Int())) }),
		"wake":  entry(func(args []js.Value) { wake(uint32(args[0].Int()), int32(args[1].Int())) }),
	})
	select {}
}

// entry makes a function that JavaScript may call. It must not block: that would stop the event loop for good.
func entry(do func(args []js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		do(args)
		return nil
	})
}

// A bridge runs the page's calls. There is one thread and no preemption, so nothing in this package needs a lock:
// another goroutine runs only where this one blocks or yields.
type bridge struct {
	table   map[string]call
	worker  *worker
	running map[uint32]context.CancelFunc
}

func (b *bridge) start(id uint32, name, args string) {
	ctx := context.WithValue(task.WithHooks(context.Background(), task.Hooks{Yield: yield}), outputKey{}, output(id))
	ctx, b.running[id] = context.WithCancel(ctx)
	go func() {
		defer b.abort(id)
		startTurn()
		if err := b.run(ctx, id, name, args); err != nil {
			hostFail(id, err.Error(), errors.Is(err, context.Canceled))
		}
	}()
}

func (b *bridge) abort(id uint32) {
	if cancel := b.running[id]; cancel != nil {
		cancel()
		delete(b.running, id)
	}
}

// run lets a panic end the instance. The session may be left half changed, and the page knows how to start afresh.
func (b *bridge) run(ctx context.Context, id uint32, name, args string) error {
	do := b.table[name]
	if do == nil {
		return fmt.Errorf("there is no call %q", name)
	}
	result, err := do(ctx, b.worker, []byte(args))
	if err != nil {
		return err
	}
	if columnar, ok := result.(withArrays); ok {
		result = columnar.Value
		for name, array := range columnar.Arrays {
			v := reflect.ValueOf(array)
			hostAttach(id, name, v.Type().Elem().Kind().String(), v.UnsafePointer(), uint32(v.Len()))
		}
	}
	text, err := json.Marshal(result)
	if err != nil {
		return err
	}
	hostReply(id, pointer(text), uint32(len(text)))
	return nil
}

// announce tells the page something that it did not ask for.
func announce(name string, value any) {
	if text, err := json.Marshal(value); err == nil {
		hostAnnounce(name, pointer(text), uint32(len(text)))
	}
}

// An output is the Blob that comes with a call's result.
type output uint32

type outputKey struct{}

func outputOf(ctx context.Context) output { return ctx.Value(outputKey{}).(output) }

func (o output) Write(p []byte) (int, error) {
	hostOutput(uint32(o), pointer(p), uint32(len(p)))
	return len(p), nil
}
