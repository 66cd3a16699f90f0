#!/bin/sh
# Remakes the fixtures: one small program in many forms. Needs gcc, clang, lld, llvm, binutils and dwz.
set -eu
cd "$(dirname "$0")"
flags="-O2 -g -fno-exceptions -fno-asynchronous-unwind-tables -fno-pic -ffile-prefix-map=$PWD=/src"
link="-nostdlib -static -Wl,-e,checkout,--build-id,-n"
gcc="g++ $flags -fno-ipa-icf -gno-record-gcc-switches"
clang="clang++-19 $flags"

# build NAME COMPILER... compiles both files and links them with lld, or the linker in $ld.
build() {
	name=$1
	shift
	"$@" -w -c shop.cpp -o "$name-shop.o"
	"$@" -w -c tax.cpp -o "$name-tax.o"
	# shellcheck disable=SC2086
	"$@" -w $link $ld "$name-shop.o" "$name-tax.o" -o "$name.elf"
}

# shellcheck disable=SC2086
{
	ld=-fuse-ld=bfd
	build gcc2 $gcc -gdwarf-2
	build gcc4 $gcc -gdwarf-4
	build gcc5 $gcc -gdwarf-5
	build gcc-i386 $gcc -m32
	build gcc-dwarf64 $gcc -gdwarf64
	build gcc-lto $gcc -flto -fwhole-program -Wl,-u,checkout
	build gcc-dwo $gcc -gsplit-dwarf -fdebug-types-section
	build gcc-dwp $gcc -gsplit-dwarf -gdwarf-4
	dwp -o gcc-dwp.dwp gcc-dwp-*.dwo
	ld="-fuse-ld=bfd -Wl,--gc-sections,-Ttext-segment=0"
	build gcc-gc $gcc -ffunction-sections
	ld="-fuse-ld=gold -Wl,--icf=all"
	build gcc-icf $gcc -ffunction-sections
	ld=-fuse-ld=lld
	build clang5 $clang
	build clang-dwarf64 $clang -gdwarf64
	build clang-dwp $clang -gsplit-dwarf
	llvm-dwp-19 -o clang-dwp.dwp clang-dwp-*.dwo
	build clang-s390x $clang --target=s390x-linux-gnu -gdwarf-4
	ld="-fuse-ld=lld -Wl,--gc-sections,--image-base=0"
	build clang-gc $clang -ffunction-sections -gdwarf-4
	# Only one of the two units is in .debug_aranges.
	g++ $link gcc5-shop.o clang5-tax.o -o mixed.elf
	gcc $flags -gdwarf-2 $link -Wl,-e,outer structs.c -o structs2.elf
	gcc $flags $link -Wl,-e,outer structs.c -o structs5.elf
}

for form in dwz sup; do
	cp gcc5.elf $form.elf
	cp gcc5.elf twin.elf
	dwz "$([ $form = sup ] && echo --dwarf-5 || echo -q)" -m $form.common $form.elf twin.elf
done
objcopy --compress-debug-sections=zlib gcc5.elf zlib.elf
rm -f ./*.o ./*-dwp-*.dwo twin.elf
chmod -x ./*.elf

# Two static functions of one name, declared on the same line of two files, and one of a header that both inline.
for name in net disk; do
	printf '#include "twins.h"\nstatic int init(int n) { return shared(n) * %d; }\nint %s(int n) { return init(n) + init(n + 1); }\n' "${#name}" "$name" > "$name.c"
done
echo 'extern volatile int seed; static inline int shared(int n) { return seed + n; }' > twins.h
# shellcheck disable=SC2086
gcc $flags -gno-record-gcc-switches -nostdlib -static -Wl,-e,net,--build-id,-n,--defsym,seed=0x1000 net.c disk.c -o twins.bin
rm net.c disk.c twins.h
