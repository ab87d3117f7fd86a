/** How long the driver and the kernel may take to answer. */

export interface TimeLimits {
  /** The end of the whole run, on the `performance.now()` clock. */
  readonly deadline: number;
  /** Time limit for loading and initialising a library, counted from process start. */
  readonly initMs: number;
  /** Time limit for getting GPU handles, counted from process start. */
  readonly openMs: number;
  /** A call that has taken this long is hung. */
  readonly callMs: number;
  /** Called with what is being waited for, once the wait exceeds `WAIT_NOTICE_MS`. */
  readonly onWait?: (what: string) => void;
}

export const WAIT_NOTICE_MS = 1000;

/** Without persistence mode, eight GPUs take up to 30 s to start. */
const STARTUP_MS = 45_000;
const CALL_MS = 10_000;
const RUN_MS = 120_000;

/** The limits for a run that starts now. `timeoutSeconds` is `--timeout`, if given. */
export function timeLimits(timeoutSeconds: number | null): TimeLimits {
  const now = performance.now();
  if (timeoutSeconds === null) {
    return { deadline: now + RUN_MS, initMs: STARTUP_MS, openMs: STARTUP_MS, callMs: CALL_MS };
  }
  // Half of the time is reserved for a retry without a hung GPU. If the library does not start,
  // there is nothing to retry, so startup may take all the time.
  const totalMs = timeoutSeconds * 1000;
  return { deadline: now + totalMs, initMs: totalMs, openMs: totalMs / 2, callMs: totalMs / 2 };
}
