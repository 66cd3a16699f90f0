#!/bin/bash
# Builds logmill, records it three times, and writes what perf and llvm-symbolizer say of the recordings.
# Needs root, g++, binutils, perf and llvm-symbolizer. Each run samples anew, so the figures in tests must follow.
#
#   files/            what "Try an example" loads. It has no libc and no vDSO, so something is missing.
#   slow/perf.data    the same build, on request ids that collide in its index
#   dwarf/perf.data   a short recording with compressed stack copies
#   expected/NAME.self.tsv   from perf: samples, thread, module, symbol ("?" if it has no name)
#   expected/lines.tsv       from llvm-symbolizer, for each address of our own code that files/perf.data sampled:
#                            module, address, then symbol, file and line for each call there, innermost first
set -euo pipefail
export LC_ALL=C

# Namespaces keep this machine's name and paths out of the files.
if [ "${1:-}" != inside ]; then
  exec unshare --uts --mount --pid --fork --mount-proc "$0" inside
fi
here=$(cd "$(dirname "$0")" && pwd)
hostname shop-web-1
mount -t tmpfs none /opt
mkdir -p /opt/logmill/{bin,lib,run} "$here"/{files,slow,dwarf,expected}
export HOME=/opt/logmill/run
cp -r "$here/src" /opt/logmill/src

cd /opt/logmill/src
flags=(-std=c++17 -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls -fno-exceptions
  -ffile-prefix-map=/opt/logmill/src=/build/logmill/src "-Wl,--build-id,--as-needed")
g++ "${flags[@]}" -fPIC -shared -Wl,-soname,libcodec.so -o ../lib/libcodec.so codec.cpp
g++ "${flags[@]}" -pthread -o ../bin/logmill logmill.cpp -L../lib -lcodec -Wl,-rpath,/opt/logmill/lib

cd "$HOME"
record() { perf record --quiet --no-bpf-event -e cpu-clock "$@"; }
record -F 999 -g -- /opt/logmill/bin/logmill 5000 && mv perf.data files.data
record -F 999 -g -- /opt/logmill/bin/logmill 2000 eu-west-shop- && mv perf.data slow.data
record -F 499 -z --call-graph dwarf -- /opt/logmill/bin/logmill 500 && mv perf.data dwarf.data

for name in files slow dwarf; do
  install -m 644 $name.data "$here/$name/perf.data"
  perf script -i $name.data -G -F comm,ip,sym,dso --no-demangle |
    awk '{ gsub(/[()]|.*\//, "", $NF); print $1 "\t" $NF "\t" ($3 == "[unknown]" ? "?" : $3) }' |
    sort | uniq -c | sort -k1,1nr -k2 | sed -E 's/^ *([0-9]+) /\1\t/' >"$here/expected/$name.self.tsv"
done

# In a call chain perf prints offsets in the file, which GNU ld makes equal to the code's own addresses.
paste <(perf script -i files.data -G -F ip) <(perf script -i files.data --max-stack 1 --no-inline -F ip,dso | grep '(') |
  tr -d '()' | sort -u | while read -r address offset path; do
  case $path in /opt/logmill/*) ;; *) continue ;; esac
  printf '%s\t0x%s' "$path" "$address"
  llvm-symbolizer --no-demangle --output-style=GNU -e "$path" "0x$offset" |
    sed -E 's/ \(discriminator.*//; s/:([0-9]+)$/\t\1/; s/^/\t/' | tr -d '\n'
  echo
done >"$here/expected/lines.tsv"

for path in /opt/logmill/bin/logmill /opt/logmill/lib/libcodec.so; do
  out=$here/files/${path##*/}
  objcopy --only-keep-debug "$path" "$out.debug"
  objcopy --strip-all --add-gnu-debuglink="$out.debug" "$path" "$out"
  chmod 644 "$out" "$out.debug"
done

# Of kallsyms, keep the anchors and each symbol that holds a sampled address, with the next one, which ends it.
for name in files slow dwarf; do perf script -i $name.data --no-inline -F ip; done |
  awk 'length($1) == 16 && $1 ~ /^ffff/ { print $1, "~" }' | sort -u - /proc/kallsyms |
  awk '$2 == "~" { if (!keep) printf "%s", group; keep = 1; next }
       $1 "" != address { ends = keep; keep = 0; group = ""; address = $1 }
       { group = group $0 "\n" }
       ends || $3 ~ /^_[se]?text$/ { print }' | sort -u >"$here/files/kallsyms"
