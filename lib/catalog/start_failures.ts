/**
 * What the step and the status in `RmInitAdapter failed! (STEP:STATUS:LINE)` mean. Sources: the
 * driver's osinit.c and nvstatuscodes.h. Only the step's first hex digit, here called the stage,
 * is the same in every release.
 */
import type { Action } from "../base/actions.ts";

const STATUS_RANGE = 0x10000;

/** Packs the step and the status into one number, the `code` of an `init-failed` event. */
export const startFailureCode = (step: number, status: number): number =>
  step * STATUS_RANGE + status;

interface StartFailure {
  readonly reason: string;
  readonly action: Action;
  readonly fix: string;
}

const STAGE = { gpu: 2, vbios: 3, firmware: 6 };
const POWER_CYCLE = "read the NVRM lines before it in dmesg, and power-cycle the node";

type Row = readonly [
  stage: number | null,
  status: number | null,
  reason: string,
  Action,
  fix: string,
];

/** The first row that matches is used. `null` matches any stage or status. */
// deno-fmt-ignore
const ROWS: readonly Row[] = [
  [null, 0x0f, "it was lost from the bus", "reboot", POWER_CYCLE],
  [null, 0x1c, "it lacks power", "reseat", "power off, and check the GPU's power cables"],
  [null, 0x45, "its interrupt does not arrive", "configure", "check the MSI settings of the BIOS, the kernel and the hypervisor"],
  [null, 0x51, "memory ran out", "reboot", "free some of the host's memory, or reboot"],
  [STAGE.gpu, 0x56, "it could not attach the GPU", "configure", "if it ran before, power-cycle the node; otherwise check that this driver supports it (Blackwell and later need the open kernel module) and, in a guest, how it is passed through"],
  [STAGE.firmware, 0x56, "its GSP firmware is missing or does not fit", "configure", "install the driver again with its firmware, and rebuild the initramfs"],
  [STAGE.firmware, 0x65, "its GSP firmware timed out", "reboot", POWER_CYCLE],
  [STAGE.firmware, null, "its GSP firmware did not boot", "reboot", POWER_CYCLE],
  [STAGE.vbios, null, "its VBIOS could not be read or run", "reboot", POWER_CYCLE],
  [null, 0x65, "it timed out", "reboot", POWER_CYCLE],
  [null, 0x72, "a test of access to its memory failed", "reboot", `${POWER_CYCLE}; check its BARs in \`lspci -vv\``],
];

/** `reason` is empty where the numbers name no cause. */
export function findStartFailure(code: number | null): StartFailure {
  const row = code === null
    ? undefined
    : ROWS.find(([stage, status]) =>
      (stage === null || stage === Math.floor(code / STATUS_RANGE) >> 4) &&
      (status === null || status === code % STATUS_RANGE)
    );
  const [, , reason = "", action = "reboot", fix = POWER_CYCLE] = row ?? [];
  return { reason, action, fix };
}
