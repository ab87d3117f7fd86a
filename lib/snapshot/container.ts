/** Tells whether a snapshot was taken from inside a container. */
import type { Folder } from "./folder.ts";
import { CONTAINER_CGROUP } from "./snapshot.ts";

/** Files that Docker, Podman, Apptainer, Kubernetes and systemd-nspawn create in a container. */
const CONTAINER_MARKERS = [
  ".dockerenv",
  "run/.containerenv",
  ".singularity.d",
  "run/secrets/kubernetes.io",
  "run/systemd/container",
];

export function isInContainer(top: Folder): boolean | null {
  const initCgroup = top.text("proc/1/cgroup");
  const ownCgroup = top.text("proc/self/cgroup");
  // A container with its own cgroup namespace sees its first process in the root group.
  const hasOwnNamespace = initCgroup === "0::/" &&
    !/^(?:init|systemd)$/.test(top.text("proc/1/comm") ?? "");
  if (hasOwnNamespace || CONTAINER_MARKERS.some((name) => top.has(name))) return true;
  if (CONTAINER_CGROUP.test(`${initCgroup}\n${ownCgroup}`)) return true;
  return initCgroup === null ? null : false;
}
