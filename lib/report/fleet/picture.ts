/** The picture of a node for the acceptance record. */
import type { Finding } from "../../analysis/finding.ts";
import type { Topology } from "../../analysis/topology.ts";
import { sceneOf } from "../draw/scene.ts";
import { drawSvg } from "../draw/svg.ts";

/** It marks the record's own findings, which follow the policy and the options. The worst is first. */
export function pictureOf(topology: Topology, findings: readonly Finding[]): string {
  const faults = findings.toReversed().flatMap(({ check, status, affects }) =>
    status === "fail" || status === "warn"
      ? affects.map((name) => [name, { check, status }] as const)
      : []
  );
  return drawSvg({ ...sceneOf(topology), faults: new Map(faults) });
}
