/**
 * Interprets NCCL's warnings: the first fatal one, without its echoes, and those that did not end
 * the job.
 */
import { present } from "../../base/lists.ts";
import { fillIn, PatternIndex } from "../../base/pattern_index.ts";
import { compareNames } from "../../base/words.ts";
import { WARNING_KINDS } from "../../catalog/nccl_warning_kinds.ts";
import {
  CRASHES_ON_RTX_50,
  ECHO,
  HARMLESS_WARNING,
  type WarningKind,
} from "../../catalog/nccl_warnings.ts";
import type { NcclLog, NcclProcess, Warning } from "../../model/nccl_log.ts";
import type { Cause } from "./cause.ts";
import type { Job, JobHost } from "./job.ts";

interface PlacedWarning extends Warning {
  readonly host: JobHost;
  readonly process: NcclProcess;
}

type Meaning = Omit<Cause, "lines">;

/** Decides whether an unknown warning was fatal, when the log shows nothing after it. */
const SOUNDS_FATAL = /fail|error|unable|cannot|could not|invalid|timed? ?out|truncated/i;

const PEER_WENT_AWAY: Meaning = {
  check: "nccl-error",
  status: "fail",
  message: "a peer went away or was never there, and this log does not show why",
  fix: "add the logs of the other ranks, and look for the one that ended first",
  action: "rerun-job",
  origin: "unknown",
  isFatal: true,
  isEcho: true,
};

/** A finding quotes at most this many characters of a warning. */
export const MAX_QUOTED_LENGTH = 200;

const KINDS = new PatternIndex(WARNING_KINDS);

export function causesOfErrors({ hosts, log }: Job): Cause[] {
  const warnings = hosts.flatMap((host) =>
    host.processes.flatMap((process) =>
      [...process.warnings.values()].map((warning) => ({ ...warning, host, process }))
    )
  );
  const isDated = warnings.every(({ time }) => time !== null);
  warnings.sort((a, b) =>
    (isDated ? compareNames(a.time ?? "", b.time ?? "") : 0) || a.order - b.order
  );

  const causes = present(warnings.map((warning) => causeOfWarning(warning, log)));
  const isAdvice = ({ isFatal, fix }: Cause) => !isFatal && fix !== null;
  const errors = causes.filter((it) => it.isFatal && !it.isEcho);
  // A failed system call is often followed by a warning that says what it was for.
  const explained = errors.find(({ process, fix }) => process === errors[0]?.process && fix);
  const first = explained ?? errors[0] ?? causes.find((it) => it.isEcho) ??
    causes.find((it) => !isAdvice(it));
  const keyOf = ({ key, message }: Cause) => key ?? message;
  return causes.filter((it) => isAdvice(it) || (first && keyOf(it) === keyOf(first)));
}

/** What the text of a warning means where a program has quoted it, as PyTorch does after `Last error:`. */
export function causeOfQuotedWarning(text: string): Meaning | null {
  const known = lookUpWarning(text, null);
  if (known) return known.meaning;
  return ECHO.test(text) ? PEER_WENT_AWAY : null;
}

export function lookUpWarning(text: string, source: string | null) {
  const found = KINDS.matches(text).find(({ row }) => !row.source || row.source === source);
  if (!found) return null;
  const { check = "nccl-error", key, fix, action, origin, excludesHost, effect } = found.row;
  const message = fillIn(found.row.meaning, found.match.groups ?? {});
  const isFatal = effect !== "warns";
  const status = isFatal ? "fail" : "warn";
  const meaning: Meaning = {
    check,
    key,
    status,
    message,
    fix,
    action,
    origin,
    excludesHost,
    isFatal,
  };
  return { kind: found.row, meaning };
}

function causeOfWarning(warning: PlacedWarning, log: NcclLog): Cause | null {
  const { message, source, outcome, line, host, process } = warning;
  const where = { host, process, lines: [line] };
  const wentOn = outcome === "went-on";
  const known = lookUpWarning(message, source);
  if (known) {
    const cause = { ...known.meaning, ...where, ...detailsOf(known.kind, warning, log) };
    if (!wentOn || !known.kind.mayRecover) return cause;
    return {
      ...cause,
      status: "warn",
      isFatal: false,
      message: `${cause.message}, but NCCL went on`,
    };
  }
  if (HARMLESS_WARNING.test(message)) return null;
  if (ECHO.test(message)) return wentOn ? null : { ...PEER_WENT_AWAY, ...where };
  const isFatal = outcome === null ? SOUNDS_FATAL.test(message) : !wentOn;
  return {
    ...where,
    check: "nccl-error",
    status: isFatal ? "fail" : "warn",
    key: `${isFatal} ${message.replace(/\w*\d\w*/g, "")}`,
    message: `NCCL warned${wentOn ? " and went on" : ""}: ${message.slice(0, MAX_QUOTED_LENGTH)}`,
    fix: null,
    action: "none",
    origin: "unknown",
    isFatal,
  };
}

/** What the other lines of a process add to one of its warnings. */
function detailsOf({ id }: WarningKind, warning: PlacedWarning, log: NcclLog): Partial<Cause> {
  const { message, source, line, process: { settings, nics, versions, cudaDriver } } = warning;
  const gid = settings.get("IB_GID_INDEX");
  const isUnreachable = id === "no-answer" ||
    (id === "queue-pair" && !/timed out|\b110\b/.test(message));
  if (isUnreachable && gid && nics?.value.some(({ linkLayer }) => linkLayer === "RoCE")) {
    return {
      check: "nccl-env",
      origin: "setup",
      message: `the NICs cannot reach each other with NCCL_IB_GID_INDEX=${gid.value}`,
      fix: "from NCCL 2.21 on, unset it; before that, choose a RoCE v2 entry that is not fe80::",
      lines: [gid.line, line],
    };
  }
  const interfaces = settings.get("SOCKET_IFNAME");
  if (id === "no-interface" && interfaces) {
    return {
      check: "nccl-env",
      message: `NCCL_SOCKET_IFNAME=${interfaces.value} names no usable interface of this host`,
      lines: [interfaces.line, line],
    };
  }
  const [build] = [...versions.values(), ...log.unattributedVersions.values()];
  const cuda = /\+cuda(\d+\.\d+)/.exec(build?.text ?? "")?.[1];
  if (id === "old-driver" && cuda && cudaDriver && compareNames(cudaDriver.value, cuda) < 0) {
    return {
      message: `NCCL was built for CUDA ${cuda}, and the driver supports only ${cudaDriver.value}`,
      fix: "upgrade the driver, or use an NCCL built for its version of CUDA",
      lines: [cudaDriver.line, build, line],
    };
  }
  if (id === "illegal-access" && source === "enqueue" && build?.text.includes(CRASHES_ON_RTX_50)) {
    return {
      origin: "unknown",
      action: "configure",
      message:
        `a kernel crashed under NCCL ${CRASHES_ON_RTX_50}, which is known to do so on RTX 50 and RTX PRO 6000`,
      fix: "on those GPUs, upgrade NCCL; on others, find the kernel with CUDA_LAUNCH_BLOCKING=1",
      lines: [build, line],
    };
  }
  return {};
}
