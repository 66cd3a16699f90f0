#!/bin/sh
# Remakes the fixtures. Needs g++, clang, aarch64-linux-gnu-g++, qemu-user and gdb-multiarch.
set -eu
cd "$(dirname "$0")"
flags="-fno-exceptions -fno-rtti -fno-pic -fno-stack-protector -fasynchronous-unwind-tables -ffile-prefix-map=$PWD=/src"
link="-nostdlib -static -Wl,--build-id,-z,noseparate-code,-z,max-page-size=4096,-z,norelro,--defsym=data_start=ADDR(.data)"

# build NAME COMPILER... also runs the program to its crash, and writes a core.
build() {
	name=$1
	shift
	# shellcheck disable=SC2086
	"$@" $flags $link values.cpp -o "$name.elf"
	if [ "$name" = arm64 ]; then
		env -i "$(command -v qemu-aarch64)" -cpu cortex-a72 -g gdb.socket "$name.elf" &
		sleep 1
		set -- -ex "target remote gdb.socket" -ex continue
	else
		set -- -ex "unset environment" -ex run
	fi
	CORE=$name.core gdb-multiarch -nx -batch "$@" -x smallcore.py -ex "backtrace -full" -ex kill "$name.elf"
	rm -f gdb.socket
	chmod -x "$name.elf"
}

build gcc g++ -O2 -gdwarf-5 -gno-record-gcc-switches -fno-ipa-ra
build clang clang++ -O0 -gdwarf-4 -fstandalone-debug
build arm64 aarch64-linux-gnu-g++ -O2 -gdwarf-4 -gno-record-gcc-switches -fno-ipa-ra
