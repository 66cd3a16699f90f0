#!/bin/bash
# Builds crash/checkout and lets it dump core, for "Try a crash". Needs root, g++, x86-64, and the core_pattern "core".
set -euo pipefail

# Namespaces and an empty environment keep this machine's name and paths out of the files.
if [ "${1:-}" != inside ]; then
  exec unshare --uts --mount --pid --fork --mount-proc "$0" inside
fi
here=$(cd "$(dirname "$0")/crash" && pwd)
mount -t tmpfs none /opt
mkdir /opt/shop
cd /opt/shop
cp "$here/checkout.cpp" .
g++ -O0 -g -fno-exceptions -fno-stack-protector -nostdlib -static -ffile-prefix-map=/opt/shop=/build/shop -Wl,--build-id -o checkout checkout.cpp
(ulimit -c unlimited -s 32 && exec env -i /opt/shop/checkout) || true
install -m 644 checkout "$here"
install -m 644 core* "$here/core"
