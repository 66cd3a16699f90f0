#!/bin/sh
# Remakes the BTF of types.c for two versions of Linux. Clang writes it when it compiles for BPF.
set -eu
cd "$(dirname "$0")"
for version in 601 604; do
  clang-19 -target bpfel -g -O2 -DVERSION=$version -ffile-prefix-map="$PWD"=. -c -o types.o types.c
  llvm-objcopy-19 --dump-section .BTF=$version.btf types.o
  rm types.o
done
