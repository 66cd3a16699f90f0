#!/bin/sh
# Remakes the libraries, and beside each the rows that GNU readelf finds in it.
set -eu
cd "$(dirname "$0")"

build() {
  name=$1
  shift
  "$@" -O2 -fPIC -shared -nostdlib -ffile-prefix-map="$PWD"=. -Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro -o "$name.so" shapes.c
  llvm-objcopy-19 --strip-all --keep-section=.debug_frame --remove-section=.comment "$name.so"
  readelf --wide --debug-dump=frames-interp,no-follow-links "$name.so" | sed 's/ *$//' >"$name.rows"
}

build amd64 gcc -fexceptions
build i386 gcc -m32
build arm64 aarch64-linux-gnu-gcc -fexceptions -mbranch-protection=pac-ret+b-key
build debug-frame gcc -g -fno-asynchronous-unwind-tables
build dwarf64 clang-19 -fuse-ld=lld -g -gdwarf64 -fno-asynchronous-unwind-tables
