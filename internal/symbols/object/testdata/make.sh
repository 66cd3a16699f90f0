#!/bin/sh
# Remakes the fixtures. Needs gcc, clang, lld, binutils and xz.
set -eu
cd "$(dirname "$0")"

library() {
	name=$1
	shift
	"$@" -fPIC -shared -nostdlib -fno-asynchronous-unwind-tables \
		-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16 stubs.c -o "stubs-$name.elf"
}
library x86-64 gcc -fcf-protection=none
library ibt gcc -fcf-protection=full -Wl,-z,ibtplt
library i386 gcc -m32 -fcf-protection=none
library lld clang-19 -fuse-ld=lld
library arm64 clang-19 -fuse-ld=lld --target=aarch64-linux-gnu
library bti clang-19 -fuse-ld=lld --target=aarch64-linux-gnu -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
library arm clang-19 -fuse-ld=lld --target=armv7-linux-gnueabihf
library riscv clang-19 -fuse-ld=lld --target=riscv64-linux-gnu -Wl,--no-relax

for target in x86_64 i386 aarch64 armv7 riscv64 s390x powerpc64le; do
	clang-19 --target="$target-linux-gnu" -w -O1 -g -fno-pic -fno-addrsig -ffile-prefix-map="$PWD"=/src -c module.c -o "module-$target.elf"
done

# MiniDebugInfo, as Fedora makes it: the symbols that .dynsym lacks.
objcopy --only-keep-debug stubs-x86-64.elf mini
objcopy -S --keep-symbol=plain --keep-symbol=pick mini
xz mini
objcopy -S --add-section .gnu_debugdata=mini.xz stubs-x86-64.elf minidebug.elf
rm mini.xz
chmod -x ./*.elf
