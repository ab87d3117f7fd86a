/** `topo export policy`: a policy to start from, which the given node meets. */
import { stringify } from "smol-toml";
import { computeNics, type Topology } from "../../analysis/topology.ts";
import { unique } from "../../base/lists.ts";
import { cardKey, computeGpus } from "../../model/devices.ts";

const HEADING =
  "# The policy of topo. Put it at /etc/topo/policy.toml, or give it with --policy.\n" +
  '# Add hosts = "n[1-32]" or product = "H100" to a block that is only for some nodes.\n\n';

/**
 * The distinct values. If any is unknown it returns `undefined`, which omits the key from the TOML.
 */
function distinctValues<T>(values: readonly (T | null)[]): T[] | undefined {
  const known = values.filter((it) => it !== null);
  return known.length > 0 && known.length === values.length ? unique(known) : undefined;
}

function commonValue<T>(values: readonly (T | null)[]): T | undefined {
  const distinct = distinctValues(values);
  return distinct?.length === 1 ? distinct[0] : undefined;
}

export function policyExport(topology: Topology): string {
  const { machine } = topology;
  const gpus = computeGpus(machine).map(({ gpu }) => gpu);
  const nics = computeNics(topology);
  const driver = machine.host.driverVersion ?? "";
  const watts = commonValue(gpus.map((it) => it.powerLimitWatts));
  const rule = {
    gpus: gpus.length,
    nics: unique(nics.map(cardKey)).length || undefined,
    min_driver: /^\d+(\.\d+)*$/.test(driver) ? driver : undefined,
    vbios: distinctValues(gpus.map((it) => it.vbios)),
    nic_firmware: distinctValues(nics.map(({ nic }) => nic.firmware)),
    power_limit_watts: watts && Math.round(watts),
    ecc: commonValue(gpus.map((it) => it.eccEnabled)),
  };
  return `${HEADING}${stringify({ nodes: [rule], slurm: { resume: false } }).trimEnd()}\n`;
}
