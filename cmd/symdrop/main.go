// Symdrop names the stacks in a recording from whatever symbol files come with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/files/disk"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view"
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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second interrupt ends the process at once
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	console := newConsole(stderr)
	opts, err := parseOptions(args)
	if err == nil && !opts.help && !opts.version {
		err = opts.settle(isTerminal(stdin), isTerminal(stdout))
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
	console.quiet = opts.quiet
	err = symbolize(task.WithHooks(ctx, task.Hooks{Progress: console.progress}), opts, stdin, stdout, console)
	console.quiet = false
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		console.printf("interrupted")
		return exitInterrupted
	case errors.Is(err, session.ErrNoRecording):
		err = fmt.Errorf("%w; --list-files shows what each file was taken for", err)
	}
	console.printf("%v", err)
	return exitFailure
}

func symbolize(ctx context.Context, opts options, stdin io.Reader, stdout io.Writer, console *console) error {
	if opts.output != "" {
		if err := disk.CheckOutput(opts.output); err != nil {
			return err
		}
	}
	scratch := &disk.Scratch{}
	defer scratch.Close()
	files := session.New(scratch)
	defer files.Close()
	write := func(body func(io.Writer) error) error {
		console.clear()
		if opts.output == "" {
			return body(stdout)
		}
		return disk.Replace(opts.output, body)
	}
	job := export.Job{Query: opts.query, Scrub: opts.scrub, Page: page}
	if opts.format == collectorFormat {
		return write(func(w io.Writer) error { return export.Write(ctx, w, opts.format, job) })
	}

	inputs, err := gather(ctx, opts.paths, stdin, scratch, console)
	if err == nil {
		err = files.Add(ctx, disk.Without(inputs, opts.output)) // an earlier run's output would be taken for a recording
	}
	if err != nil {
		return err
	}
	recording, err := opts.resolveNames(files)
	if err != nil {
		console.report(files, nil, false)
		return err
	}
	result, err := files.Open(ctx, recording, opts.choices)
	if err == nil {
		job.Profile = result.Profile
	}
	if opts.listFiles && ctx.Err() == nil {
		return write(func(w io.Writer) error { return printFiles(w, files.Files()) })
	}
	console.report(files, job.Profile, recording == "")
	if err != nil {
		return err
	}
	for _, refusal := range result.Refused {
		console.printf("%s", refusal)
	}
	for _, remark := range view.Unmatched(job.Profile, opts.query) {
		console.printf("%s", remark)
	}
	if opts.format == "" {
		opts.format = export.Default(job.Profile)
	}
	if opts.withSource {
		job.Source = func(ctx context.Context, path string) []string {
			_, lines, err := files.Source(ctx, path)
			if err != nil {
				console.printf("%v", err)
			}
			return lines
		}
	}
	return write(func(w io.Writer) error { return export.Write(ctx, w, opts.format, job) })
}

func gather(ctx context.Context, paths []string, stdin io.Reader, scratch *disk.Scratch, console *console) (inputs []catalog.Input, err error) {
	for _, path := range paths {
		found := make([]catalog.Input, 1)
		if path == "-" {
			found[0], err = disk.Spooled(ctx, "stdin", stdin, scratch)
		} else {
			found, err = disk.Inputs(ctx, path, scratch, func(err error) { console.printf("%v", err) })
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}
