// Symdrop names the stacks in a recording from whatever symbol files come with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/symdrop/symdrop/symbolize"
)

// version is set by make.
var version = "devel"

// Exit statuses.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ballast := tuneHeap()
	status := run(untilSignal(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	console := newConsole(stderr)
	opts, err := parseOptions(args)
	if err == nil && !opts.help && !opts.version {
		err = opts.settle(stdin, isTerminal(stdout))
	}
	switch {
	case err != nil:
		console.printf("%v", err)
		fmt.Fprintln(stderr, "Run symdrop --help for the options.")
		return exitUsage
	case opts.help:
		printUsage(stdout)
		return 0
	case opts.version:
		fmt.Fprintln(stdout, "symdrop", version)
		return 0
	}
	console.quiet, console.output = opts.quiet, opts.output
	if console.terminal && !console.quiet {
		ctx = symbolize.WithProgress(ctx, console.progress)
	}
	err = execute(ctx, opts, stdin, stdout, console)
	console.quiet = false
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		console.printf("interrupted")
		return exitInterrupted
	case errors.Is(err, symbolize.ErrNoRecording):
		err = fmt.Errorf("%w; --list-files shows what each file was taken for", err)
	}
	console.printf("%v", err)
	if errors.As(err, new(overwriteError)) {
		return exitUsage
	}
	return exitFailure
}

func execute(ctx context.Context, opts options, stdin io.Reader, stdout io.Writer, console *console) error {
	out, err := newDestination(opts.output, stdout)
	if err != nil {
		return err
	}
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	write := func(body func(io.Writer) error) error {
		console.clear()
		if err := out.check(session); err != nil {
			return err
		}
		return out.write(ctx, body)
	}
	if opts.format == collectorFormat {
		return write(func(w io.Writer) error { return session.Export(ctx, w, opts.format, opts.export) })
	}

	for _, folder := range opts.stores {
		if err := session.AddStore(ctx, folder, opts.store); err != nil {
			return err
		}
	}
	skipped := func(err error) { console.printf("%v", err) }
	if err := session.AddPaths(ctx, opts.paths, symbolize.PathOptions{Stdin: stdin, Output: opts.output, Skipped: skipped}); err != nil {
		return err
	}
	if err := out.check(session); err != nil {
		return err
	}
	if err := opts.resolveNames(session); err != nil {
		console.report(session, nil, false)
		return err
	}
	if opts.writesBundle() {
		var lacks strings.Builder
		opts.export.Warnings = &lacks
		err := write(func(w io.Writer) error { return session.Export(ctx, w, opts.format, opts.export) })
		console.report(session, nil, false)
		for line := range strings.Lines(lacks.String()) {
			console.printf("%s", strings.TrimSpace(line))
		}
		return err
	}
	if opts.all || opts.listRecordings {
		return printTicket(ctx, opts, session, console, write)
	}
	profile, err := opts.choice.open(ctx, session, opts.choice.recordings, opts.profile)
	if opts.listFiles && ctx.Err() == nil {
		return write(func(w io.Writer) error { return printFiles(w, session) })
	}
	if console.report(session, profile, len(opts.choice.recordings) == 0 && !opts.choice.merge); err != nil {
		return err
	}
	if len(opts.choice.baseline) > 0 {
		if opts.export.Baseline, err = opts.choice.open(ctx, session, opts.choice.baseline, symbolize.ProfileOptions{}); err != nil {
			return err
		}
		console.warn(opts.export.Baseline)
	}
	if profile, err = profile.Filter(opts.filter); err != nil {
		return err
	}
	for _, remark := range profile.Remarks() {
		console.printf("%s", remark)
	}
	return write(func(w io.Writer) error { return profile.Export(ctx, w, opts.format, opts.export) })
}
