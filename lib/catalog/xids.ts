/**
 * What NVIDIA's Xids and SXids mean. Sources: NVIDIA's Xid catalog, and the driver's nverror.h and
 * ctrl_dev_nvswitch.h. The classes are this project's.
 */
import { range } from "../base/lists.ts";

/**
 * - `job`: the program that ran on the GPU is at fault.
 * - `handled`: the GPU has dealt with the error. Its state shows whether anything more is needed.
 * - `degraded`: the GPU keeps working, but someone should look at it.
 * - `reset`: the GPU needs a reset.
 * - `hardware`: a part may be broken.
 */
type XidClass = "job" | "handled" | "degraded" | "reset" | "hardware";

/** What the driver can ask for, in the order of the numbers in NVML and in Xid 154. */
export const RECOVERY_ACTIONS = [
  "none",
  "reset",
  "reboot",
  "drain-p2p",
  "drain-and-reset",
  "recover-imex",
] as const;
export const RECOVERY_XID = 154;
export const OFF_THE_BUS = 79;

export interface Xid {
  readonly class: XidClass;
  readonly meaning: string;
  /** The check that sees the same fault in the GPU's state. */
  readonly check?: string;
}

type Row = readonly [codes: readonly number[], XidClass, meaning: string, check?: string];

const ROWS: readonly Row[] = [
  [[8, 43], "job", "a program stopped the GPU's work"],
  [[11, 25, 32, 80], "job", "a program sent a corrupt command"],
  [[13, 69], "job", "a program raised an exception"],
  [[31], "job", "a program read a bad address"],
  [
    [39, 40, 41, 70, 71, 72, 75, 76, 77, 85, ...range(10, 126)],
    "job",
    "a copy raised an exception",
  ],
  [[45, 174], "job", "a program was cleared away"],
  [[68, 83, 84, 88, 89, 96, 97, 98], "job", "the video decoder raised an exception"],
  [[20, 21, 22, 27, 28, 29, 34, 35, 36, 42], "job", "a video engine raised an exception"],
  [[47, 65, 73, 142], "job", "the video encoder raised an exception"],
  [[82, ...range(7, 99)], "job", "the JPEG decoder raised an exception"],
  [[86, 139], "job", "the optical flow engine raised an exception"],
  [[33, 60], "job", "the security engine raised an exception"],
  [[138], "job", "the deep learning accelerator raised an exception"],
  [[141], "job", "an error in the fast path for submitting work"],
  [[108], "job", "a program used a bad address on another GPU"],
  [[151], "job", "a program's encryption keys could not be rotated"],
  [[14], "handled", "an error injected for a test"],
  [[16, 19], "handled", "the display missed an event"],
  [[23, 87], "handled", "a diagnostic note of the driver"],
  [[160], "handled", "a memory channel is to be retired"],
  [[162], "handled", "power smoothing is on again"],
  [[176], "handled", "corrected PCIe errors"],
  [[30, 91, 152, 153], "degraded", "a number that NVIDIA reserves"],
  [[59, 61], "degraded", "an error in a microcontroller"],
  [[78], "degraded", "a virtual GPU could not start"],
  [[81], "degraded", "an error in the VGA subsystem"],
  [[90], "degraded", "an error in the L2 cache"],
  [[122, 123, 124], "degraded", "the GPU's flash memory could not be read or written"],
  [[125], "degraded", "the InfoROM's file system is damaged"],
  [[157], "degraded", "a faulty part of the GPU could not be retired"],
  [[159], "degraded", "an error in a request over the C2C link"],
  [[161], "degraded", "a faulty memory channel could not be retired"],
  [[163], "degraded", "power smoothing has turned off"],
  [[164, 165], "degraded", "the power smoothing circuit is wearing out"],
  [[168], "degraded", "the GPU has less memory than it should"],
  [[37, 38], "handled", "a firmware error"],
  [[44], "handled", "a fault in a context switch"],
  [[63], "handled", "a row of memory is to be remapped"],
  [[92], "handled", "many corrected memory errors"],
  [[93], "handled", "the InfoROM is wearing out"],
  [[94], "handled", "a memory error that was contained"],
  [[121], "handled", "a corrected error on the C2C link"],
  [[137], "handled", "an NVLink privilege error"],
  [[46], "reset", "the GPU stopped processing"],
  [[48, 171, 172], "reset", "an uncorrectable memory error", "gpu-memory"],
  [[95], "reset", "a memory error that was not contained", "gpu-memory"],
  [[140], "reset", "a memory error that could not be handled", "gpu-memory"],
  [[62, 169], "reset", "a microcontroller halted"],
  [[109], "reset", "a context switch timed out"],
  [[110], "reset", "a security fault"],
  [[119], "reset", "the GSP firmware timed out"],
  [[120], "reset", "the GSP firmware failed"],
  [[136], "reset", "NVLink training failed", "nvlink"],
  [[143], "reset", "the GPU failed to start"],
  [[144, 145, 146, 147, 148, 149, 150, 155], "reset", "an NVLink error", "nvlink"],
  [[154], "reset", "the driver asks for a recovery", "gpu-recovery"],
  [[156], "reset", "a part of the GPU was retired"],
  [[158], "reset", "a fatal timeout"],
  [[166, 170], "reset", "an error in NVLink's encryption", "nvlink"],
  [[167], "reset", "a fatal PCIe timeout"],
  [[173], "reset", "the C2C link failed"],
  [[175], "reset", "the memory subsystem hung"],
  [[58], "hardware", "the memory is unstable", "gpu-memory"],
  [[54], "hardware", "a power cable is not connected", "gpu-lost"],
  [[64], "hardware", "a row of memory could not be remapped", "gpu-memory"],
  [[74], "hardware", "an NVLink error", "nvlink"],
  [[79], "hardware", "the GPU has fallen off the bus", "gpu-lost"],
];

/** The SXids whose log lines may not state a severity. */
const SWITCH_ROWS: readonly Row[] = [
  [[10004], "degraded", "the NVSwitch has slowed down because of heat"],
  [[10005], "handled", "the NVSwitch has cooled down"],
  [[10006], "hardware", "the NVSwitch has shut down because of heat"],
  [[10007], "hardware", "the NVSwitch does not answer"],
  [[10008, 10009, 26001, 26002], "hardware", "the NVSwitch's firmware did not start"],
  [[26003, 26004, 26005], "degraded", "the NVSwitch's firmware did not take a command"],
  [[26006], "hardware", "the NVSwitch's firmware halted"],
  [[26007], "hardware", "the NVSwitch's firmware failed"],
  [[26008], "hardware", "the NVSwitch's firmware hung"],
];

/** An SXid divided by 1000 identifies the unit of the NVSwitch that raised it. */
const SWITCH_UNITS: readonly (readonly [thousands: readonly number[], unit: string])[] = [
  [[10], "host interface"],
  [[11, 12, 13, 14, 15, 16, 24, 29, 30], "ports"],
  [[17, 18, 19, 20, 22, 25], "links"],
  [[21, 23], "crossbar"],
  [[26], "firmware"],
  [[27], "cables"],
  [[28], "cable cooling"],
];

/** When the log line states a severity, that decides the class instead of the table. */
export function findSxid(code: number, severity: string | null): Xid {
  const known = findIn(SWITCH_ROWS, code);
  const unit = SWITCH_UNITS.find(([it]) => it.includes(Math.floor(code / 1000)))?.[1];
  if (severity === null) {
    return known ??
      { class: "degraded", meaning: `an error in the NVSwitch${unit ? `'s ${unit}` : ""}` };
  }
  return {
    class: severity === "fatal" ? "hardware" : "handled",
    meaning: known?.meaning ?? `a ${severity} NVSwitch error`,
  };
}

export const findXid = (code: number): Xid | null => findIn(ROWS, code);

function findIn(rows: readonly Row[], code: number): Xid | null {
  const row = rows.find(([codes]) => codes.includes(code));
  return row ? { class: row[1], meaning: row[2], check: row[3] } : null;
}
