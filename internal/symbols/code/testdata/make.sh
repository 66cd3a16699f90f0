#!/bin/sh
# Makes the listings, with binutils for x86-64 and arm64.
set -e
cd "$(dirname "$0")"
trap 'rm -f sample.o' EXIT
as amd64.s -o sample.o
objdump -d --insn-width=16 sample.o >att.txt
objdump -d --insn-width=16 -Mintel sample.o >intel.txt
aarch64-linux-gnu-as -march=armv8.5-a+sve arm64.s -o sample.o
aarch64-linux-gnu-objdump -d sample.o >arm64.txt
