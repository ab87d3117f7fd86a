#!/bin/sh
# Slurm's HealthCheckProgram: drains the node when a check fails, with the finding as the reason.
# Slurm passes no arguments, so put those for `topo check` in TOPO_OPTIONS below.
: "${TOPO:=/usr/local/bin/topo}" "${TOPO_OPTIONS:=--timeout 30}"

# shellcheck disable=SC2086
status=$("$TOPO" check --format nagios $TOPO_OPTIONS)
# Only a failure drains. A warning, or a check that could not run, leaves the node in service.
[ $? -eq 2 ] || exit 0
reason=${status%% |*}
exec scontrol update "NodeName=$SLURMD_NODENAME" State=drain "Reason=topo: ${reason#* - }"
