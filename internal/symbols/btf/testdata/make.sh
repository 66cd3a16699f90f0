#!/bin/sh
# Remakes the BTF of types.c in both byte orders. Clang writes it when it compiles for BPF.
set -eu
cd "$(dirname "$0")"
for target in bpfel bpfeb; do
  clang-19 -target $target -g -O2 -ffile-prefix-map="$PWD"=. -c -o types.o types.c
  llvm-objcopy-19 --dump-section .BTF=$target.btf types.o
  rm types.o
done
