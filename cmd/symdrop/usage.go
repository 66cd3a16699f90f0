package main

import (
	"fmt"
	"io"
)

const usage = `Usage: symdrop [options] FILE|FOLDER...

Give a recording (perf.data, pprof, a text trace, a gprofng experiment, a core or kernel dump)
with its binaries, debug files, vmlinux or kallsyms, in any order, packed or not. "-" is standard input.

Output:
  --format FORMAT        see below; the default is top, or text for traces and dumps
  -o FILE                write there, whole or not at all
  --variables            put a dump's registers and variables, which may be secrets, into text, jsonl or html
  --scrub                leave out the host, command line, paths, process names and labels
  --with-source          put the given source text into an html report
  --summary              only the cause and the stacks that matter of a dump, for a ticket
  --syntax att|intel     how disassembly and instructions spell x86 code
  --tasks                give every task of a kernel dump, not only its processors
  --list-files           only list the files, each with what it was taken for
  --list-recordings      only list every crash and recording: kind, time, cause, top function, repeats
  --all                  that list, and then every recording in full
  -q, --quiet            no progress and no warnings
  --version  --help

Questions:
  --by process|thread|module|container|processor|line    sum top or csv by that, not by function
  --function FUNCTION    its callers and callees, or with --format=disassembly its code
  --inverted             start the tree or svg from the sampled functions
  --join-processes       no root for each process in an svg
  --baseline NAME        what changed since that recording

Symbols:
  --recording NAME       which one to read, if there are several
  --merge                read them as one: all, or those of each --recording
  --symbols PATH         a folder to search for only what the recording needs; may be repeated
  --no-index             keep no index of such folders in your cache folder
  --assign MODULE=FILE   use this file for a module that the recording leaves open
  --kernel-slide HEX     the KASLR offset; it overrides what the recording says

Filters:
  --event NAME           an event, or a pprof sample type; off-cpu and wall-time are derived from switches
  --wait sleep|io|cpu|blocked,...     only these kinds of wait
  --where 'FIELD>N && ...'            compare a tracepoint's fields, by = != < <= > >= or ~
  --weight FIELD         weigh a tracepoint's samples by a field
  --pid N,...  --tid N,...  --container NAME  --label KEY=VALUE
  --from SECONDS  --to SECONDS        counted from the first sample
  --space kernel|user    --hide-idle
  --focus FUNCTION       --focus-module MODULE    keep only the stacks through it
  --hide FUNCTION        --hide-module MODULE     charge its frames to their callers; may be repeated
  --fold-inlined         count inlined calls as the function that holds them
  --fold-recursion       drop what lies between two calls of one function
  --charge-system        charge system headers and libraries to their caller in your own code
  --short-names          shorten C++ and Rust names

Formats:
`

func printUsage(w io.Writer) {
	fmt.Fprint(w, usage)
	for _, format := range allFormats() {
		fmt.Fprintf(w, "  %-22s %s\n", format.Name, format.About)
	}
}
