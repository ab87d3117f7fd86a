#!/bin/sh
# Slurm's Prolog: checks the job's own GPUs and their NICs. Any exit but 0 drains the node and
# requeues the job, so a warning or a lack of evidence is 0. Slurm passes no arguments and no PATH.
: "${TOPO:=/usr/bin/topo}" "${TOPO_OPTIONS:=--timeout 50}"

[ -n "$SLURM_JOB_GPUS" ] || exit 0

# shellcheck disable=SC2086
"$TOPO" check --gpus "$SLURM_JOB_GPUS" $TOPO_OPTIONS >&2
case $? in
  0 | 3) exit 0 ;;
  # A failure; a GPU that Slurm has and the node has not; or a check that would never run.
  *) exit 1 ;;
esac
