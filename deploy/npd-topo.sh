#!/bin/sh
# Stands at /usr/bin/topo in node-problem-detector's pod; see npd-patch.yaml. It runs the node's
# topo in the node's root, where the driver's NVML and the policy are.
# Without topo on the node, chroot exits 127, which the detector takes as "unknown".
exec chroot /host topo "$@" --sees-all-gpus
