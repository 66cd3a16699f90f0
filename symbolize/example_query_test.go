package symbolize_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"

	"github.com/symdrop/symdrop/symbolize"
)

// profileOfStacks reads folded stacks. A profile stays usable after its session is closed.
func profileOfStacks(stacks string) *symbolize.Profile {
	ctx, session := context.Background(), symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	if err := session.AddPaths(ctx, []string{"-"}, symbolize.PathOptions{Stdin: strings.NewReader(stacks)}); err != nil {
		log.Panic(err)
	}
	profile, err := session.Profile(ctx, symbolize.ProfileOptions{})
	if err != nil {
		log.Panic(err)
	}
	return profile
}

const stacks = "main;parse;alloc 3\nmain;render;alloc 5\nmain;render 4\n"

func ExampleSession_AddPaths() {
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	paths := []string{"../testdata/example/files/perf.data", "-"}
	if err := session.AddPaths(context.Background(), paths, symbolize.PathOptions{Stdin: strings.NewReader("Hello\n")}); err != nil {
		log.Panic(err)
	}
	for file := range session.Files() {
		fmt.Println(file.Name, file.Unknown)
	}
	// Output:
	// perf.data false
	// stdin true
}

func ExampleSession_FilesAt() {
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	if err := session.AddPath(context.Background(), "../testdata/example/files"); err != nil {
		log.Panic(err)
	}
	fmt.Println(session.FilesAt("../testdata/example/files/perf.data")[0].Name)
	// Output: files/perf.data
}

func ExampleSession_Merge() {
	ctx, session := context.Background(), symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	for name, text := range map[string]string{"monday": stacks, "tuesday": "main;render 6\nmain;exit 1\n"} {
		if err := session.Add(ctx, name, strings.NewReader(text), int64(len(text))); err != nil {
			log.Panic(err)
		}
	}
	profile, err := session.Merge(ctx, []string{"monday", "tuesday"}, symbolize.ProfileOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(profile.Name(), profile.Export(ctx, os.Stdout, "folded", symbolize.ExportOptions{}))
	// Output:
	// main;parse;alloc 3
	// main;render;alloc 5
	// main;render 10
	// main;exit 1
	// 2 recordings <nil>
}

func ExampleProfile_Export_compare() {
	options := symbolize.ExportOptions{Baseline: profileOfStacks("main;parse 1\nmain;render 3\n")}
	if err := profileOfStacks("main;parse 4\nmain;render 4\n").Export(context.Background(), os.Stdout, "compare", options); err != nil {
		log.Panic(err)
	}
	// Output:
	// Before: stdin: 2 stacks, 4 samples in all
	// After:  stdin: 2 stacks, 8 samples in all
	// The whole weight changed by +100.0%. Each figure is a share of its own recording, and a change is in percentage points.
	//
	// Self change  Before  After  Total change  Module     Function
	//       +25.0   25.0%  50.0%         +25.0  [unknown]  parse
	//       -25.0   75.0%  50.0%         -25.0  [unknown]  render
}

func ExampleProfile_Filter() {
	profile, err := profileOfStacks(stacks).Filter(symbolize.Filter{Focus: "render", Hide: []string{"alloc"}})
	if err != nil {
		log.Panic(err)
	}
	for sample := range profile.Samples() {
		fmt.Println(sample.Weight, len(sample.Frames), sample.Frames[0].Function)
	}
	// Output:
	// 5 1 render
	// 4 1 render
}

func ExampleProfile_Remarks() {
	profile, err := profileOfStacks(stacks).Filter(symbolize.Filter{Focus: "rendre"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(profile.Name(), profile.Remarks())
	// Output: stdin [no function is called "rendre"]
}

func ExampleProfile_Functions() {
	functions, err := profileOfStacks(stacks).Functions(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, f := range functions {
		fmt.Println(f.Name, f.Self, f.Total)
	}
	// Output:
	// alloc 8 8
	// render 4 9
	// main 0 12
	// parse 0 3
}

func ExampleProfile_Calls() {
	callers, callees, err := profileOfStacks(stacks).Calls(context.Background(), "render")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(callers[0].Name, callers[0].Weight, callees[0].Name, callees[0].Weight)
	// Output: main 9 alloc 5
}

func ExampleProfile_Export_html() {
	// A real program reads or embeds dist/symdrop.html.
	const page = `<!doctype html><script type="application/x-symdrop-report" id="symdrop-report"></script>`
	var report strings.Builder
	if err := profileOfStacks(stacks).Export(context.Background(), &report, "html", symbolize.ExportOptions{Page: page}); err != nil {
		log.Panic(err)
	}
	fmt.Println(profileOfStacks(report.String()).Export(context.Background(), os.Stdout, "folded", symbolize.ExportOptions{}))
	// Output:
	// main;parse;alloc 3
	// main;render;alloc 5
	// main;render 4
	// <nil>
}

func ExampleSession_Export() {
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	var script strings.Builder
	if err := session.Export(context.Background(), &script, "collector", symbolize.ExportOptions{}); err != nil {
		log.Panic(err)
	}
	fmt.Println(script.String()[:9])
	// Output: #!/bin/sh
}

func ExampleFormats() {
	first := symbolize.Formats()[0]
	fmt.Printf("%s: %s\n", first.Name, first.About)
	// Output: top: the heaviest functions, and what is missing
}

func ExampleWithProgress() {
	var latest atomic.Value
	ctx := symbolize.WithProgress(context.Background(), func(p symbolize.Progress) { latest.Store(p) })
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	if err := session.Add(ctx, "stacks", strings.NewReader(stacks), int64(len(stacks))); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", latest.Load())
	// Output: {Step:Looking at the files Done:1 Total:1}
}
