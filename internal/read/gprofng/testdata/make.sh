#!/bin/sh
# Records deep.er again, under a neutral host name and path. Its files are mostly padding, so they are kept compressed.
# `gprofng display text -functions` prints the figures that the test expects.
set -eu
cd "$(dirname "$0")"
if [ -z "${INSIDE:-}" ]; then
	INSIDE=1 exec unshare -rum sh ./make.sh
fi
here=$PWD
hostname example
mount -t tmpfs none /opt
cp deep.c /opt
cd /opt
gcc -O1 -fno-omit-frame-pointer -o deep deep.c
gprofng collect app -a off -p on -o deep.er /opt/deep
gprofng display text -functions deep.er
mkdir -p "$here/deep.er"
for file in log.xml map.xml data.frameinfo profile; do
	gzip -9n <"deep.er/$file" >"$here/deep.er/$file.gz"
done
