/** Chooses CUDA compiler targets, and checks them against what the toolkits offer. */
import { InputError, quote } from "../base/errors.ts";
import { present, sortBy } from "../base/lists.ts";
import {
  capabilityInToolkit,
  type CudaTarget,
  defaultSuffix,
  formatToolkit,
  MIN_FUTURE_CAPABILITY,
  type Suffix,
  TARGETS,
} from "../catalog/cuda_targets.ts";

/** A target as the user gave it: `suffix` is `null` where the choice is left to us. */
export interface Request {
  readonly capability: number;
  readonly suffix: Suffix | null;
}

export interface TargetOptions {
  readonly portable: boolean;
  readonly ptx: boolean;
  readonly toolkit: number | null;
  /** The newest CUDA that the machines' drivers support, where the targets come from machines. */
  readonly driverCuda?: number | null;
}

export interface Targets {
  readonly binaries: readonly CudaTarget[];
  /** The capability whose plain PTX is added. */
  readonly ptx: number | null;
  /** The oldest toolkit that builds every target; `null` if none does, or a target is unknown. */
  readonly toolkit: number | null;
  readonly remarks: readonly string[];
}

export const targetName = ({ capability, suffix }: CudaTarget): string =>
  `sm_${capability}${suffix}`;

/** Parses a list of `90`, `9`, `9.0`, `90a`, `sm_90a` or `compute_90`. */
export function parseTargets(list: string): Request[] {
  return list.split(/[\s,;]+/).filter(Boolean).map((text) => {
    const [, digits, minor, suffix] = /^(?:sm_?|compute_?)?([1-9]\d{0,2})(?:\.(\d))?([af])?$/
      .exec(text.toLowerCase()) ?? [];
    if (digits === undefined || (minor !== undefined && digits.length > 2)) {
      throw new InputError(`${quote(text)} is not a CUDA target; write it as 90, 9.0 or sm_90a`);
    }
    // No GPU that CUDA still supports is below 3.5, so 9, 10 and 12 are major versions.
    const isMajor = minor !== undefined || Number(digits) < 20;
    const capability = isMajor ? Number(digits) * 10 + Number(minor ?? 0) : Number(digits);
    const support = TARGETS.get(capability);
    if (!support && capability < MIN_FUTURE_CAPABILITY) {
      const known = [...TARGETS.keys()].join(" ");
      throw new InputError(
        `${quote(text)}: there is no sm_${capability}; the targets are ${known}`,
      );
    }
    if (support && (suffix === "a" || suffix === "f") && !support[suffix]) {
      const best = targetName({ capability, suffix: defaultSuffix(capability) });
      throw new InputError(`there is no sm_${capability}${suffix}; use ${best}`);
    }
    return { capability, suffix: suffix === "a" || suffix === "f" ? suffix : null };
  });
}

/** The targets of the first `PATTERN=TARGETS` that matches the file's path or its last part. */
export function overrideFor(file: string, overrides: readonly string[]): Request[] | null {
  const rules = overrides.map((rule) => {
    const cut = rule.lastIndexOf("=");
    const requests = cut > 0 ? parseTargets(rule.slice(cut + 1)) : [];
    if (requests.length === 0) {
      throw new InputError(`${quote(rule)} is not an override; write it as 'sm90_*.cu=90'`);
    }
    const glob = rule.slice(0, cut).replace(/[.+^${}()|[\]\\]/g, "\\$&");
    return {
      requests,
      pattern: new RegExp(`(?:^|/)${glob.replace(/\?/g, ".").replace(/\*+/g, ".*")}$`),
    };
  });
  return rules.find(({ pattern }) => pattern.test(file))?.requests ?? null;
}

export function chooseTargets(requests: readonly Request[], options: TargetOptions): Targets {
  const { toolkit, driverCuda } = options;
  const renamed = (capability: number) =>
    toolkit ? capabilityInToolkit(toolkit, capability) : capability;
  const chosen = requests.map(({ capability, suffix }) =>
    resolve({ capability: renamed(capability), suffix }, options)
  );
  const binaries = sortBy(
    new Map(chosen.map((target) => [targetName(target), target])).values(),
    ({ capability, suffix }) => [capability, suffix.charCodeAt(0) || 0],
  );
  refusePlainWithFamily(binaries);
  const firstToolkits = binaries.map(firstToolkitFor);
  const oldest = firstToolkits.includes(null) ? null : Math.max(...present(firstToolkits));
  const dropped = binaries.find(({ capability }) =>
    (oldest ?? 0) >= (TARGETS.get(capability)?.removed ?? Infinity)
  );
  return {
    binaries,
    ptx: options.ptx ? binaries.at(-1)?.capability ?? null : null,
    toolkit: dropped ? null : oldest,
    remarks: present([
      ...requests.map(({ capability }) =>
        renamed(capability) !== capability &&
        `CUDA ${formatToolkit(toolkit ?? 0)} calls sm_${capability} sm_${renamed(capability)}`
      ),
      ...binaries.map((it) => toolkit === null && remarkIfDriverIsOlder(it, driverCuda)),
      ...binaries.filter((it) => firstToolkitFor(it) === null).map((it) =>
        `${targetName(it)} is newer than the targets that topo knows; it is passed on unchecked`
      ),
      dropped && `no one toolkit builds all of these: ${targetName(dropped)} is gone from ` +
        `CUDA ${formatToolkit(oldest ?? 0)}, which another needs`,
    ]),
  };
}

function remarkIfDriverIsOlder(target: CudaTarget, driverCuda?: number | null): string | null {
  const needed = firstToolkitFor(target) ?? 0;
  if (!driverCuda || needed <= driverCuda) return null;
  return `${targetName(target)} needs CUDA ${formatToolkit(needed)}, but the driver's is ` +
    `${formatToolkit(driverCuda)}; give your toolkit's version with --cuda-version`;
}

/** A plain target and its family form are the same GPU code, which nvcc will not build twice. */
function refusePlainWithFamily(targets: readonly CudaTarget[]): void {
  const names = targets.map(targetName);
  const plain = names.find((name) => names.includes(`${name}f`));
  if (plain) throw new InputError(`nvcc cannot build both ${plain} and ${plain}f; keep one`);
}

function firstToolkitFor({ capability, suffix }: CudaTarget): number | null {
  return TARGETS.get(capability)?.[suffix || "since"] ?? null;
}

function resolve(
  { capability, suffix }: Request,
  { portable, toolkit }: TargetOptions,
): CudaTarget {
  const wanted = { capability, suffix: suffix ?? (portable ? "" : defaultSuffix(capability)) };
  const support = TARGETS.get(capability);
  if (toolkit === null || !support) return wanted;

  const refuse = (why: string) =>
    new InputError(`CUDA ${formatToolkit(toolkit)} cannot build ${why}`);
  if (support.removed && toolkit >= support.removed) {
    throw refuse(`sm_${capability}; use a toolkit before ${formatToolkit(support.removed)}`);
  }
  // A suffix that the user wrote is kept. A default one falls back to what the toolkit can build.
  const suffixes: Suffix[] = suffix === null && wanted.suffix
    ? [wanted.suffix, "a", ""]
    : [wanted.suffix];
  const targets = suffixes.map((suffix) => ({ capability, suffix }));
  const buildable = targets.find((target) => (firstToolkitFor(target) ?? Infinity) <= toolkit);
  if (buildable) return buildable;
  const plainest = targets.at(-1) ?? wanted;
  throw refuse(
    `${targetName(plainest)}; it needs CUDA ${
      formatToolkit(firstToolkitFor(plainest) ?? 0)
    } or later`,
  );
}
