#!/bin/bash
# hang-kernel.sh FOLDER: boots Debian's cloud kernel, freezes a file system under three writers, and waits for the panic.
# It leaves vmcore, panic.txt, the kernel's debug package and its vmlinux. Needs apt, QEMU, cpio and busybox-static.
set -euo pipefail
mkdir -p "$1"
cd "$1"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
(cd "$work" && apt-get -qq download "$package" "$package-dbg")
dpkg-deb -x "$work/${package}_"*.deb "$work/kernel"
mv "$work/$package-dbg"_*.deb kernel-dbg.deb

mkdir -p "$work"/guest/{bin,proc,sys,dev,data}
cp "$(command -v busybox)" "$work/guest/bin/"
find "$work/kernel" \( -name 'brd.ko*' -o -name 'qemu_fw_cfg.ko*' \) -exec cp {} "$work/guest/" \;
install /dev/stdin "$work/guest/bin/logwriter" <<'END'
#!/bin/sh
while :; do echo entry >>/data/log.$$; sleep 1; done
END
install /dev/stdin "$work/guest/init" <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev; hostname example
insmod /qemu_fw_cfg.ko*; insmod /brd.ko* rd_nr=1 rd_size=8192
mke2fs /dev/ram0 >/dev/null; mount -t ext4 /dev/ram0 /data
echo 10 >/proc/sys/kernel/hung_task_timeout_secs; echo 1 >/proc/sys/kernel/hung_task_panic
logwriter & logwriter & logwriter &
sleep 2; fsfreeze --freeze /data; sleep 1000
END
(cd "$work/guest" && find . | cpio --quiet -o -H newc) >"$work/initrd"

rm -f vmcore panic.txt
{
  for _ in $(seq 120); do grep -qs 'end Kernel panic' panic.txt || sleep 1; done
  printf 'dump-guest-memory vmcore\nquit\n'
} | qemu-system-x86_64 -m 256 -smp 2 -nic none -display none -device vmcoreinfo -serial file:panic.txt -monitor stdio \
  -kernel "$work"/kernel/boot/vmlinuz-* -initrd "$work/initrd" -append 'console=ttyS0 quiet' >/dev/null
grep -q 'end Kernel panic' panic.txt

dpkg-deb --fsys-tarfile kernel-dbg.deb | tar -xO --wildcards './usr/lib/debug/boot/vmlinux-*' >vmlinux.part
mv vmlinux.part vmlinux
