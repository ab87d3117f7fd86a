#!/bin/sh
# Compares `topo --json` with nvidia-smi, field by field, on a machine with a real GPU.
# Usage: compare_with_nvidia_smi.sh [TOPO [OPTION...]]
# Exits 0 when they agree, 1 when they differ, and 2 when either cannot be asked. A field that
# nvidia-smi does not give is named and counted.
set -uf
[ $# -gt 0 ] || set -- topo
report=$("$@" --json) && our_matrix=$("$@" matrix --format nvidia-smi) || exit 2
fields=index,uuid,pci.bus_id,compute_cap,memory.total,vbios_version,driver_version
fields=$fields,pcie.link.gen.max,pcie.link.width.max,pcie.link.width.current,name
gpus=$(nvidia-smi --query-gpu=$fields --format=csv,noheader,nounits) && [ -n "$gpus" ] || exit 2
their_matrix=$(nvidia-smi topo -m)
compared=0 differences=0 skipped=0

# The value of the first key $2 after the line that holds $1, in the JSON.
ours() {
  value=${report#*"$1"}
  [ "$value" = "$report" ] && echo missing && return
  value=${value#*"\"$2\": "}
  value=${value%%"
"*}
  value=${value%,} value=${value#\"}
  echo "${value%\"}"
}

compare() {
  case $3 in *N/A* | *"Not Supported"* | *Permissions* | "")
    skipped=$((skipped + 1))
    echo "$1: not compared; nvidia-smi says ${3:-nothing}"
    return
    ;;
  esac
  compared=$((compared + 1))
  [ "$2" = "$3" ] && return
  differences=$((differences + 1))
  echo "$1: topo says $2, nvidia-smi says $3"
}

# Word $3 of the row of GPU $2 in matrix $1.
cell() {
  echo "$1" | while read -r name cells; do
    case $name:$cells in *Affinity*) ;; "GPU$2":*)
      column=$3
      # shellcheck disable=SC2086
      set -- $cells
      shift "$column" && echo "$1" ;;
    esac
  done
}

count_lines() {
  count=0
  while read -r line; do case $line in *"$1"*) count=$((count + 1)) ;; esac; done
  echo $count
}

total=$(echo "$gpus" | count_lines ,)
while IFS=', ' read -r index uuid bus capability mib vbios driver generation max_width width model; do
  gpu=GPU$index at="\"name\": \"GPU$index\",
      \"kind\""
  domain=${bus%%:*} rest=${bus#*:} && slot=${rest#*:}
  compare "$gpu bus id" "$(ours "$at" bus_id)" \
    "$(printf '%04x:%02x:%02x.%s' "0x$domain" "0x${rest%%:*}" "0x${slot%.*}" "${slot#*.}")"
  compare "$gpu model" "$(ours "$at" model)" "$model"
  compare "$gpu uuid" "$(ours "$at" uuid)" "$uuid"
  compare "$gpu compute capability" "$(ours "$at" compute_capability)" "$capability"
  compare "$gpu VBIOS" "$(ours "$at" vbios)" "$vbios"
  compare "$gpu driver" "$(ours '"host"' driver_version)" "$driver"
  bytes=$(ours "$at" memory_bytes)
  case $bytes in *[!0-9]*) ;; *) bytes=$((bytes / 1048576)) ;; esac
  compare "$gpu memory in MiB" "$bytes" "$mib"
  if [ "$(ours "$at" c2c)" = true ] && [ "$(ours "$at" link)" = null ]; then
    generation="N/A (C2C)" max_width=$generation width=$generation
  fi
  compare "$gpu best generation" "$(ours "$at" max_generation)" "$generation"
  compare "$gpu best width" "$(ours "$at" max_width)" "$max_width"
  compare "$gpu width" "$(ours "$at" width)" "$width"
  minor=$(nvidia-smi -q -i "$index" | while read -r a b _ value; do
    [ "$a $b" = "Minor Number" ] && echo "$value"
  done)
  compare "$gpu minor number" "$(ours "$at" minor)" "$minor"
  active=0
  [ "$(ours "$at" nvlink)" = null ] || active=$(ours "$at" active)
  links=$(nvidia-smi nvlink -s -i "$index") && links=$(echo "$links" | count_lines GB/s) || links=
  compare "$gpu NVLinks up" "$active" "$links"

  peer=0
  while [ $peer -lt "$total" ]; do
    compare "$gpu to GPU$peer" "$(cell "$our_matrix" "$index" $peer)" \
      "$(cell "$their_matrix" "$index" $peer)"
    peer=$((peer + 1))
  done
done <<EOF
$gpus
EOF

echo "$compared fields compared, $differences differ, $skipped could not be compared"
[ $differences -eq 0 ]
