/** The GPU architectures that each CUDA toolkit can compile for. */
import { InputError, quote } from "../base/errors.ts";

/**
 * Where code for a target runs. `a`: only on this architecture, with all of its features. `f`: on its
 * family. No suffix: on the same and later architectures of its major version.
 */
export type Suffix = "" | "a" | "f";

export interface CudaTarget {
  /** Major × 10 + minor. */
  readonly capability: number;
  readonly suffix: Suffix;
}

/**
 * The toolkits that added a target, removed it, and added its suffixes `a` and `f`. Toolkit versions
 * are major × 100 + minor.
 */
interface TargetSupport {
  readonly since: number;
  readonly removed?: number;
  readonly a?: number;
  readonly f?: number;
}

/** Sources: the PTX ISA release notes and CMake's CMakeCUDAArchitecturesAll.cmake. */
export const TARGETS: ReadonlyMap<number, TargetSupport> = new Map([
  [35, { since: 500, removed: 1200 }],
  [37, { since: 605, removed: 1200 }],
  [50, { since: 600, removed: 1300 }],
  [52, { since: 605, removed: 1300 }],
  [53, { since: 700, removed: 1300 }],
  [60, { since: 800, removed: 1300 }],
  [61, { since: 800, removed: 1300 }],
  [62, { since: 800, removed: 1300 }],
  [70, { since: 900, removed: 1300 }],
  [72, { since: 901, removed: 1300 }],
  [75, { since: 1000 }],
  [80, { since: 1100 }],
  [86, { since: 1101 }],
  [87, { since: 1104 }],
  [88, { since: 1300 }],
  [89, { since: 1108 }],
  [90, { since: 1108, a: 1200 }],
  [100, { since: 1208, a: 1208, f: 1209 }],
  [101, { since: 1208, removed: 1300, a: 1208, f: 1209 }],
  [103, { since: 1209, a: 1209, f: 1209 }],
  [110, { since: 1300, a: 1300, f: 1300 }],
  [120, { since: 1208, a: 1208, f: 1209 }],
  [121, { since: 1209, a: 1209, f: 1209 }],
]);

/** NVIDIA still adds capabilities from here up (Rubin is 10.7), so one that is not listed may be real. */
export const MIN_FUTURE_CAPABILITY = 104;

/** The number that a toolkit gives a GPU. Jetson Thor is 10.1 before CUDA 13, and 11.0 from it. */
export function capabilityInToolkit(toolkit: number, capability: number): number {
  if (capability !== 101 && capability !== 110) return capability;
  return toolkit >= 1300 ? 110 : 101;
}

export function defaultSuffix(capability: number): Suffix {
  if (capability >= 120) return "f";
  return capability >= 90 ? "a" : "";
}

/** Parses `9.0` as 90. It reads the digits as text, since a float would take 10.10 for 10.1. */
export function parseCapability(text: string): number | null {
  const match = /^(\d{1,2})\.(\d)$/.exec(text);
  return match ? Number(match[1]) * 10 + Number(match[2]) : null;
}

export function formatCapability(capability: number): string {
  return `${Math.floor(capability / 10)}.${capability % 10}`;
}

export function parseToolkit(text: string): number {
  const match = /^(\d{1,2})(?:\.(\d{1,2})(?:\.\d+)?)?$/.exec(text);
  if (!match) throw new InputError(`${quote(text)} is not a CUDA version; write it as 12.4`);
  return Number(match[1]) * 100 + Number(match[2] ?? 0);
}

export function formatToolkit(toolkit: number): string {
  return `${Math.floor(toolkit / 100)}.${toolkit % 100}`;
}
