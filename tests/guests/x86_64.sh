#!/bin/busybox sh
# shellcheck shell=sh
# The first process of the x86-64 guest. It writes to that guest's /sys, and runs nowhere else.
[ $$ = 1 ] || exit 2
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
devices=/sys/bus/pci/devices

record() {
  name=$1
  shift
  "$@" >"/out/$name" 2>"/out/$name.stderr"
  echo $? >"/out/$name.exit"
}

# Arguments: a bus id, the uncorrectable status and the correctable status, as in aer_error_inj.
inject() {
  bus=$(echo "$1" | cut -d: -f2)
  # shellcheck disable=SC2059
  { printf "\\x$bus\\0\\0\\0$2\\0\\0\\0$3\\0\\0\\0" && head -c 20 /dev/zero; } >/error
  cat /error >/dev/aer_inject
}

for module in /modules/*; do insmod "$module"; done


# QEMU has no NVIDIA device, so three files of each virtio-rng are covered. The rest is the kernel's.
echo 0x10de >/vendor
echo 0x2330 >/device
echo 0x030200 >/class
for device in "$devices"/*; do
  [ "$(cat "$device/device")" = 0x1044 ] || continue
  set -- "$@" "${device##*/}"
  for file in vendor device class; do mount --bind "/$file" "$device/$file"; done
done
sleep 2

record lspci lspci -D -vvv -nn
record lstopo lstopo-no-graphics --whole-io --of xml
record report topo --json
record healthy topo check --json --expect-gpus 4 --timeout 200

for _ in $(seq 120); do inject "$1" '\0' '\x40'; done # BadTLP
sleep 1
record corrected topo check --json --only pcie-errors
inject "$2" '\x10' '\0' # Data Link Protocol, which is fatal
sleep 3
record fatal topo check --json --only pcie-errors
echo "NVRM: Xid (PCI:${1%.0}): 79, a line that any program can write" >/dev/kmsg

record events topo --json
echo "nobody:x:65534:65534::/:/bin/sh" >/etc/passwd
record unprivileged su nobody -c "topo --json"
echo 1 >"$devices/$3/remove"
record removed topo check --json --expect-gpus 4 --only expect

dmesg -n 1
echo BEGIN
tar -cz -C / out | base64
echo END
poweroff -f
