#!/bin/sh
# Packs a perf recording with the files that symdrop needs to name its frames.
# Run it as root on the recorded machine, before a reboot, and while the programs still run if you can:
#
#   sudo sh symdrop-collect.sh [perf.data [symdrop-collected.tar.gz]]
#
# If the program is slow while the processors are idle, first record where its threads wait, and who wakes them:
#
#   sudo perf record -a -g -e sched:sched_switch -e sched:sched_waking -e cpu-clock/period=10000000/ -- sleep 10
#
# For one process, put "-p PID --switch-events" in place of -a. Without frame pointers, put "--call-graph dwarf" in place of -g.
#
# It only reads the machine. It writes the archive and a temporary folder, and uses no network.
set -u
umask 077
export LC_ALL=C DEBUGINFOD_URLS=''
data=${1:-perf.data}
archive=${2:-symdrop-collected.tar.gz}

die() { printf '%s\n' "$1" >&2; exit 1; }
command -v perf >/dev/null || die 'perf is not installed.'
[ -r "$data" ] || die "Cannot read $data."
[ ! -e "$archive" ] || die "$archive exists already."
case $data in /*) ;; *) data=$PWD/$data ;; esac
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
out=$work/collected
mkdir "$out" "$out/perf-maps"

lacks() { printf 'Not found: %s\n' "$1" | tr -c '\n[:print:]' '?' >>"$work/lacks"; }
inode() { stat -L -c %i "$1" 2>/dev/null; }
linked() { readelf -p "$2" "$1" 2>/dev/null | sed -n 's/^ *\[ *0\]  //p'; }

# pack FILE PATH [MAJOR:MINOR]: only an ELF file or a jitdump, whatever a container's links point at.
# The folder is named after the file's identity, because one path may be a different file in each container.
pack() {
  [ -f "$1" ] || return 1
  case $(od -An -N4 -tx1 "$1" 2>/dev/null | tr -d ' ') in 7f454c46 | 4454694a | 4a695444) ;; *) return 1 ;; esac
  identity=$(stat -L -c %d-%i "$1")
  if [ $# -gt 2 ]; then # perf records the device that the process's maps show, which on overlayfs is not the one of stat
    device=$((0x${3#*:} & 255 | 0x${3%:*} << 8 | 0x${3#*:} >> 8 << 20))
    identity=$device-${identity#"$device"-}
  fi
  copy=$out/files/$identity$(printf '/%s' "${2#/}" | sed 's,/\.\./,/_/,g; s,/\.\./,/_/,g')
  [ -e "$copy" ] || { mkdir -p "${copy%/*}" && cat "$1" >"$copy"; }
}

# pack_debug ROOT PATH FILE BUILD-ID: the debug files of a binary, from its container or else from the host.
pack_debug() {
  link=$(linked "$3" .gnu_debuglink)
  link=${link:-${2##*/}.debug}
  pack "$1$2.dwp" "$2.dwp"
  for debug in "/usr/lib/debug/.build-id/${4%"${4#??}"}/${4#??}.debug" \
    "${2%/*}/$link" "${2%/*}/.debug/$link" "/usr/lib/debug${2%/*}/$link"; do
    if [ "$debug" != "$2" ] && { pack "$1$debug" "$debug" || pack "$debug" "$debug"; }; then
      shared=$(linked "$copy" .gnu_debugaltlink)
      case $shared in '') return ;; /*) ;; *) shared=/usr/lib/debug/.dwz/${shared##*.dwz/} ;; esac
      pack "$1$shared" "$shared" || pack "$shared" "$shared" || lacks "$shared, which the debug file of $2 refers to"
      return
    fi
  done
  grep -q 'debug_info\|gopclntab' "$3" || lacks "the debug file of $2"
}

# pack_mapped PID INODE PATH: from the process, else from the host if it has that very file, else from perf's cache.
pack_mapped() {
  path=${3%' (deleted)'}
  root=/proc/$1/root
  mapped=$(path=$path awk -v inode="$2" 'inode != 0 && $5 "" != inode { next } { range = $1; device = $4; sub(/^[^\/]*/, ""); sub(/ \(deleted\)$/, "") }
    $0 == ENVIRON["path"] { sub(/^0+/, "", range); sub(/-0+/, "-", range); print range, device; exit }' "/proc/$1/maps" 2>/dev/null)
  if [ -n "$mapped" ]; then
    pack "/proc/$1/map_files/${mapped% *}" "$path" "${mapped#* }" || pack "$root$path" "$path" "${mapped#* }"
  else
    root=
    { [ "$2" = 0 ] || [ "$2" = "$(inode "$path")" ]; } && pack "$path" "$path"
  fi || {
    id=$(path=$path awk 'substr($0, 42) == ENVIRON["path"] { print $1; exit }' "$work/ids")
    pack "${PERF_BUILDID_DIR:-${HOME:-}/.debug}$path/$id/elf" "$path"
  } || { lacks "$path"; return; }
  case $path in *.dump) return ;; esac
  id=$(perf buildid-list -i "$copy" 2>/dev/null </dev/null)
  [ -z "$mapped" ] || printf '%s %s %s %s\n' "$1" "$2" "${id:--}" "${copy#"$out"/}" >>"$out/processes.txt"
  grep -qxF -e "$copy" "$work/seen" || { printf '%s\n' "$copy" >>"$work/seen"; pack_debug "$root" "$path" "$copy" "$id"; }
}

# A JIT names its map after the process id that it sees, which in a container is not the one that perf saw.
pack_perf_map() {
  inner=$(awk '$1 == "NSpid:" { print $NF }' "/proc/$1/status" 2>/dev/null)
  for map in "/proc/$1/root/tmp/perf-$inner.map" "/tmp/perf-$1.map"; do
    [ -f "$map" ] && [ ! -h "$map" ] && cat "$map" >"$out/perf-maps/perf-$1.map" && return
  done
  lacks "perf-$1.map, which would name the JIT code of process $1"
}

pack_kernel() { [ -r "$1" ] && cat "$1" >"$out/vmlinuz-$release"; }

ln -s "$data" "$out/perf.data"
: >"$work/lacks"
: >"$work/seen"
echo '# symdrop collector: process, inode, build-id and copy of each file that a living process had mapped' >"$out/processes.txt"
cat /proc/kallsyms >"$out/kallsyms"
grep -qv '^0* ' "$out/kallsyms" || {
  lacks 'the addresses in /proc/kallsyms: run this as root, with kernel.kptr_restrict below 2'
  release=$(uname -r)
  pack_kernel "/boot/vmlinuz-$release" || pack_kernel "/lib/modules/$release/vmlinuz" || pack_kernel "/boot/Image-$release" ||
    lacks "/boot/vmlinuz-$release, which would name the kernel in its place"
}
cat /proc/modules >"$out/modules" 2>/dev/null
[ -s "$out/modules" ] || rm -f "$out/modules"

vdso=$(sed -n 's/ .*\[vdso\]$//p' /proc/$$/maps)
if [ -n "$vdso" ]; then
  { dd bs=4096 skip=$((0x${vdso%-*} / 4096)) count=$(((0x${vdso#*-} - 0x${vdso%-*}) / 4096)); } </proc/$$/mem >"$out/vdso.so" 2>/dev/null
fi
[ -s "$out/vdso.so" ] || { rm -f "$out/vdso.so"; lacks 'the vDSO'; }

# Stack copies are unwound later, through any file that a sampled process had mapped. Call chains name their files now.
copies=
if perf evlist -v -f -i "$data" 2>/dev/null | grep -q STACK_USER; then copies=--hide-call-graph; fi
perf buildid-list -f -i "$data" >"$work/ids" 2>/dev/null
perf script -f -i "$data" --show-mmap-events --no-inline -F pid,ip,dso $copies 2>"$work/errors" | awk -v all="$copies" '
  /PERF_RECORD_MMAP/ {
    if (!match($0, /\]: (r|-)?(w|-)?x(p|s)? /)) next
    path = substr($0, RSTART + RLENGTH); pid = $3 + 0
    inodes[pid " " path] = latest[path] = $7 ~ /^[0-9a-f]+:[0-9a-f]+$/ ? $8 : 0
    if (all != "" || path ~ /\/jit-[0-9]+\.dump$/) maps[pid " " path] = pid
    next
  }
  /^ *-?[0-9]+ / { process = $1; sampled[process] = 1 }
  match($0, / \(\/.*\)$/) { wanted[process " " substr($0, RSTART + 2, RLENGTH - 3)] = 1 }
  END {
    for (key in maps) if (maps[key] in sampled) wanted[key] = 1
    for (key in wanted) {
      path = substr(key, index(key, " ") + 1)
      print key + 0, (key in inodes ? inodes[key] : path in latest ? latest[path] : 0), path
    }
  }' | sort >"$work/wanted"
[ -s "$work/wanted" ] || lacks "any sampled program. perf said: $(head -n 1 "$work/errors")"

while read -r pid number name; do
  case $name in
  /tmp/perf-*.map) pack_perf_map "$pid" ;;
  *.ko | *.ko.?z | *.ko.zst | //anon* | /anon_hugepage* | /dev/* | [!/]*) ;; # kallsyms names the kernel's modules
  *) pack_mapped "$pid" "$number" "$name" ;;
  esac
done <"$work/wanted"

[ ! -s "$work/lacks" ] || sort -u "$work/lacks" | tee "$out/not-found.txt" >&2
tar -chzf - -C "$work" collected >"$archive" || { rm -f -- "$archive"; die "Could not write $archive."; }
printf 'Wrote %s. It holds the recording and copies of the sampled programs.\n' "$archive"
