#!/bin/sh
# Remakes the fixtures that Go's libraries cannot write.
# Needs xz, bzip2, lz4, zstd, zip, GNU tar, dpkg-deb, rpmbuild and python3.
set -eu
out=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export SOURCE_DATE_EPOCH=1700000000 TZ=UTC
tar="tar --sort=name --owner=0 --group=0 --numeric-owner --mtime=@$SOURCE_DATE_EPOCH"

# Text, noise and runs, so that a decoder meets every kind of literal, match and chunk.
python3 - >"$out/sample" <<'PYTHON'
import random, sys
random.seed(1)
words = [random.randbytes(random.randint(1, 6)).hex() for _ in range(24)]
text = " ".join(random.choices(words, k=400)).encode()
sys.stdout.buffer.write(text[:2048] + random.randbytes(1024) + bytes(700) + b"ab" * 300 + text[1000:])
PYTHON
xz -T1 <"$out/sample" >"$out/sample.xz"
xz -T1 --block-size=1024 --check=crc32 <"$out/sample" >"$out/sample.blocks.xz"
xz -T2 --block-size=4096 --check=sha256 --lzma2=lc=1,lp=3,pb=4 <"$out/sample" >"$out/sample.sha256.xz"
xz -T1 --check=none --lzma2=lc=4,pb=0,dict=4KiB <"$out/sample" >"$out/sample.unchecked.xz"
xz -T1 --block-size=4096 --x86 --lzma2 <"$out/sample" >"$out/sample.x86.xz"
xz -T1 --arm64 --lzma2 <"$out/sample" >"$out/sample.arm64.xz"
bzip2 <"$out/sample" >"$out/sample.bz2"
lz4 -BD -B4 <"$out/sample" >"$out/sample.lz4" # linked blocks, as systemd-coredump writes
echo text | xz -T1 --lzma2=dict=192MiB,mf=hc3 >"$out/window.xz"
echo text | zstd --long=28 >"$out/window.zst"
# Its middle block is too large to be decoded in memory, and many times its dictionary.
yes 0123456789 | head -c 50M | xz -T1 --block-list=512KiB,49MiB,512KiB --lzma2=dict=64KiB >"$out/large.xz"

mkdir -p tree/opt/bin
cp "$out/sample" tree/opt/bin/tool
ln tree/opt/bin/tool tree/opt/bin/twin
ln -s bin/tool tree/opt/link
echo notes >tree/opt/notes
find tree -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
$tar --format=v7 -C tree -cf - opt | xz -T1 --block-size=2048 >"$out/tree.tar.xz"

rm -f "$out"/*.zip
(cd tree && zip -qX --symlinks -fz -Z bzip2 "$out/zip64.zip" opt/bin/tool opt/link opt/notes)
(cd tree && zip -qX -P secret "$out/encrypted.zip" opt/notes)

mkdir holes
for name in first second; do
	printf %s "$name" | dd of="holes/$name" bs=1 seek=1M status=none
done
$tar --format=gnu --sparse -C holes -cf - first second | gzip -n >"$out/sparse-gnu.tar.gz"
$tar --format=pax --sparse -C holes -cf - first second | gzip -n >"$out/sparse-pax.tar.gz"

cat >tree.spec <<SPEC
Name: tree
Version: 1
Release: 1
Summary: A test package
License: Apache-2.0
BuildArch: noarch
%description
%install
cp -a $work/tree/opt %{buildroot}/
%files
/opt/*
SPEC
rpmbuild --quiet -bb --define "_topdir $work/rpm" --define "_buildhost example" --define "_binary_payload w6.xzdio" \
	--define "use_source_date_epoch_as_buildtime 1" --define "__os_install_post %nil" tree.spec
cp rpm/RPMS/noarch/*.rpm "$out/tree.rpm"

mkdir tree/DEBIAN
printf 'Package: tree\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: A test package\n' >tree/DEBIAN/control
dpkg-deb --root-owner-group -Zzstd --build tree "$out/tree.deb" >/dev/null
