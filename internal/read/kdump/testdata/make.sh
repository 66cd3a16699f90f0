#!/bin/sh
# Remakes the BTF of types.c for three versions of Linux. Clang writes it when it compiles for BPF.
set -eu
cd "$(dirname "$0")"
for version in 601 604 614; do
  clang -target bpfel -g -O2 -DVERSION=$version -ffile-prefix-map="$PWD"=. -c -o types.o types.c
  llvm-objcopy --dump-section .BTF=$version.btf types.o
  rm types.o
done
