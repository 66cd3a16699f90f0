#!/bin/sh
# Remakes stacks.folded.xz: folded stacks in several xz blocks.
set -eu
cd "$(dirname "$0")"
for name in first second third fourth; do
	yes "server;main;$name 1" | head -n 20000
done | xz --threads=1 --block-size=400000 >stacks.folded.xz
