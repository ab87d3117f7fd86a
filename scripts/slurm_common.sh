# shellcheck shell=sh
# What the health check and the prolog share. Slurm gives them no arguments and no PATH, so their
# settings are in /etc/default/topo: TOPO, TOPO_OPTIONS, TOPO_HISTORY_DIR and SCONTROL.
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin
# shellcheck source=/dev/null
[ ! -r /etc/default/topo ] || . /etc/default/topo
# Slurm kills a health check after 60 s.
: "${TOPO:=topo}" "${TOPO_OPTIONS:=--timeout 50}" "${TOPO_HISTORY_DIR:=/var/lib/topo}"

# Wherever Slurm is installed, its bin is beside the sbin of the daemon that started this script.
daemon=$(readlink "/proc/$PPID/exe" 2>/dev/null)
: "${SCONTROL:=$(PATH=$PATH:${daemon%/*}/../bin command -v scontrol || echo scontrol)}"

# topo's runtime cannot start under a limit on address space, and Deno 2 not in a deleted folder.
# shellcheck disable=SC3045
ulimit -v unlimited 2>/dev/null
[ -e "$(pwd -P 2>/dev/null)" ] || cd / || exit

drain_reason() {
  "$SCONTROL" show node "$SLURMD_NODENAME" | sed -n 's/^ *Reason=//p'
}

# A node that someone else has drained keeps their reason.
drain() {
  case $(drain_reason) in
    "" | "topo: "*) "$SCONTROL" update "NodeName=$SLURMD_NODENAME" State=drain "Reason=topo: $1" ;;
  esac || echo "topo could not drain the node; set SCONTROL in /etc/default/topo" >&2
}

# Checks the node, and drains it if need be. Returns 1 for a node that should get no job.
check_node() {
  # shellcheck disable=SC2086
  status=$("$TOPO" check --format nagios --save "$TOPO_HISTORY_DIR" $TOPO_OPTIONS)
  code=$?
  summary=${status%% |*}
  case $code:$status in
    2:"TOPO CRITICAL"*) drain "${summary#* - }" ;;
    # Only a verdict has counts after a bar. One that is no failure leaves the node in service.
    [013]:TOPO*" | "*) return 0 ;;
    # A crash of topo or of its runtime says nothing about the node.
    1: | 70: | 129: | 1[3-9]?: | "3:TOPO UNKNOWN - a bug in topo")
      echo "topo check crashed (exit $code); the node stays in service" >&2
      return 0
      ;;
    # Bad options or a missing binary. Left in service, the node would never be checked.
    *)
      echo "topo check did not run (exit $code): ${summary#* - }" >&2
      drain "the check did not run (exit $code): ${summary#* - }"
      ;;
  esac
  return 1
}

# After check_node: puts back a node that topo drained, if it has passed and the policy says so.
resume_node() {
  case $code:$status in [01]:TOPO*", resume = true") ;; *) return 0 ;; esac
  case $(drain_reason) in
    "topo: "*) "$SCONTROL" update "NodeName=$SLURMD_NODENAME" State=resume ;;
  esac
}
