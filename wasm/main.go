//go:build js

// The wasm command is the bridge between package serve and the page's workers. Its other half is web/src/worker.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"syscall/js"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/serve"
)

func main() {
	tuneCollector()
	ctx := serve.WithPool(task.WithHooks(context.Background(), task.Hooks{Yield: host{}.Yield}), pool{})
	server, worker := serve.New(ctx, host{}), serve.Worker{Host: host{}}
	js.Global().Call("symdropStarted", map[string]any{
		"call": entry(func(id uint32, args []js.Value) {
			name, text := args[0].String(), args[1].String()
			start(ctx, id, func(ctx context.Context) (serve.Reply, error) {
				return server.Call(ctx, name, []byte(text), output(id))
			})
		}),
		"work": entry(func(id uint32, args []js.Value) {
			job, input := serve.Job{Order: args[0].String()}, adopt(id)
			start(ctx, id, func(ctx context.Context) (serve.Reply, error) {
				defer input.Close()
				result, err := worker.Do(ctx, job, input)
				return serve.Reply{Arrays: map[string]any{"result": result}}, err
			})
		}),
		"abort": entry(func(id uint32, _ []js.Value) { abort(id) }),
		"wake":  entry(func(ticket uint32, args []js.Value) { wake(ticket, int32(args[0].Int())) }),
	})
	select {}
}

// entry makes a function that JavaScript may call. It must not block: that would stop the event loop for good.
func entry(do func(id uint32, rest []js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		do(uint32(args[0].Int()), args[1:])
		return nil
	})
}

// There is one thread and no preemption, so nothing in this package needs a lock.
var running = map[uint32]context.CancelFunc{}

// start lets a panic end the instance. The session may be left half changed, and the page knows how to start afresh.
func start(ctx context.Context, id uint32, do func(context.Context) (serve.Reply, error)) {
	ctx, running[id] = context.WithCancel(ctx)
	go func() {
		defer abort(id)
		startTurn()
		reply, err := do(ctx)
		if err != nil {
			hostFail(id, err.Error(), errors.Is(err, context.Canceled))
			return
		}
		for name, array := range reply.Arrays {
			v := reflect.ValueOf(array)
			hostAttach(id, name, v.Type().Elem().Kind().String(), v.UnsafePointer(), uint32(v.Len()))
		}
		hostReply(id, pointer(reply.JSON), uint32(len(reply.JSON)))
	}()
}

func abort(id uint32) {
	if cancel := running[id]; cancel != nil {
		cancel()
		delete(running, id)
	}
}

// host is the worker, as a serve.Host.
type host struct{}

func (host) Announce(name string, value any) {
	if text, err := json.Marshal(value); err == nil {
		hostAnnounce(name, pointer(text), uint32(len(text)))
	}
}

// An output is the Blob that comes with a call's result.
type output uint32

func (o output) Write(p []byte) (int, error) {
	hostOutput(uint32(o), pointer(p), uint32(len(p)))
	return len(p), nil
}
