#!/bin/busybox sh
# shellcheck shell=sh
# The first process of the arm64 guest, which runs the archive's launcher through a link.
[ $$ = 1 ] || exit 2
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
export NVML_ANSWERS=/node/answers
ln -s /topo/topo /bin/topo

topo --json >/out/own
topo --json --root /node --nvml-lib /libnvml.so >/out/simulated
topo pin --root /node --no-nvml --gpu 0 -- head -n 1 /proc/self/numa_maps >/out/pinned

dmesg -n 1
echo BEGIN
tar -cz -C / out | base64
echo END
poweroff -f
