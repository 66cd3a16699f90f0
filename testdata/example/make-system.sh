#!/bin/bash
# Writes system/: for libc, the loader and the vDSO, a debug file with only the names that files/perf.data needs, and no code.
# With them "Try an example" is named in full. Run it after make.sh, on the same machine, with libc's debug package.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_id() { readelf -n "$1" | sed -n 's/.*Build ID: //p'; }

# names_only NAME FILE SYMBOLS: the sampled functions of FILE, at the addresses that the table in SYMBOLS gives.
names_only() {
  local start size
  read -r start size < <(readelf -lW "$2" | awk '$1 == "LOAD" && $(NF - 1) == "E" { print $3, $6 }')
  perf script -i files/perf.data --no-inline --no-demangle -F ip,sym,dso | grep -F "$1" | awk '{ print $2 }' | sort -u >"$work/sampled"
  {
    printf '.section .code, "ax", @nobits\n.Lstart: .skip %s\n' "$size"
    readelf -sW "$3" 2>/dev/null | awk -v start="$start" '
      NR == FNR { sub(/@.*/, ""); sampled[$1]; next }
      { sub(/@.*/, "", $8) }
      $4 == "FUNC" && $8 in sampled && !seen[$8]++ {
        printf ".globl %s\n.type %s, @function\n.set %s, .Lstart + 0x%s - %s\n.size %s, %s\n", $8, $8, $8, $2, start, $8, $3
      }' "$work/sampled" -
  } | as -o "$work/names.o"
  echo "PHDRS { code PT_LOAD FLAGS(5); note PT_NOTE; }
    SECTIONS { .code $start : { *(.code) } :code .note.gnu.build-id : { *(.note.gnu.build-id) } :note }" >"$work/script"
  ld -e 0 -T "$work/script" --build-id="0x$(build_id "$2")" -o "$work/names" "$work/names.o" 2>/dev/null
  objcopy --only-keep-debug "$work/names" "system/$1.debug"
  chmod 644 "system/$1.debug"
}

for name in libc.so.6 ld-linux-x86-64.so.2; do
  id=$(build_id /lib/x86_64-linux-gnu/$name)
  names_only $name /lib/x86_64-linux-gnu/$name "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
done

IFS='- ' read -r from to _ < <(grep -F '[vdso]' /proc/$$/maps)
dd if=/proc/$$/mem of="$work/vdso" iflag=skip_bytes,count_bytes skip=$((0x$from)) count=$((0x$to - 0x$from)) status=none
names_only vdso "$work/vdso" "$work/vdso"
