package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilSignal returns a context that ends when the process is told to stop, so that it can clear up.
func untilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)        // so that a second interrupt ends the process at once
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return ctx
	}
	// It stays caught, because a terminal that closes sends it twice.
	ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	return ctx
}
