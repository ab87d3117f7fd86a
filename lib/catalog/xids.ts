/** What NVIDIA's Xids mean. Source: NVIDIA's Xid catalog. The classes are this project's. */

/**
 * `job`: the program's own fault. `passing`: the GPU has dealt with it, and its own state says if
 * more is needed. `reset`: the GPU needs one. `hardware`: a part may be broken.
 */
export type XidClass = "job" | "passing" | "reset" | "hardware";

export interface Xid {
  readonly class: XidClass;
  readonly meaning: string;
  /** The check that sees the same fault in the GPU's state. */
  readonly check?: string;
}

type Row = readonly [codes: readonly number[], XidClass, meaning: string, check?: string];

const ROWS: readonly Row[] = [
  [[8, 43], "job", "a program stopped the GPU's work"],
  [[11, 25, 32], "job", "a program sent a corrupt command"],
  [[13, 69], "job", "a program raised an exception"],
  [[31], "job", "a program read a bad address"],
  [[39, 40, 41], "job", "a copy raised an exception"],
  [[45], "job", "a program was cleared away"],
  [[68], "job", "the video decoder raised an exception"],
  [[37, 38], "passing", "a firmware error"],
  [[44], "passing", "a fault in a context switch"],
  [[63], "passing", "a row of memory is to be remapped"],
  [[92], "passing", "many corrected memory errors"],
  [[93], "passing", "the InfoROM is wearing out"],
  [[94], "passing", "a memory error that was contained"],
  [[121], "passing", "a corrected error on the C2C link"],
  [[137], "passing", "an NVLink privilege error"],
  [[46], "reset", "the GPU stopped processing"],
  [[48, 171, 172], "reset", "an uncorrectable memory error", "gpu-memory"],
  [[95], "reset", "a memory error that was not contained", "gpu-memory"],
  [[140], "reset", "a memory error that could not be handled", "gpu-memory"],
  [[62], "reset", "a microcontroller halted"],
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
  [[54], "hardware", "a power cable is not connected", "gpu-lost"],
  [[64], "hardware", "a row of memory could not be remapped", "gpu-memory"],
  [[74], "hardware", "an NVLink error", "nvlink"],
  [[79], "hardware", "the GPU has fallen off the bus", "gpu-lost"],
];

export function findXid(code: number): Xid | null {
  const row = ROWS.find(([codes]) => codes.includes(code));
  return row ? { class: row[1], meaning: row[2], check: row[3] } : null;
}
