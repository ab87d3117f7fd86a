/** What one host has heard on its Ethernet ports, as `lldpctl` shows it. */

export interface LldpTable {
  readonly host: string;
  /** False where the name is a guess from the file's name, or the number of srun's task. */
  readonly isNamed: boolean;
  /** Empty for a host that has heard nobody. A port may have several. */
  readonly neighbours: readonly Neighbour[];
}

export interface Neighbour {
  /** The host's own. */
  readonly interface: string;
  /** Usually a MAC address, in lower case. */
  readonly chassisId: string;
  /** In this and the other texts, each run of white space is one space. */
  readonly systemName: string | null;
  readonly systemDescription: string | null;
  /** Those that are turned on, in lldpd's words: `Bridge`, `Router`, `Station`. */
  readonly capabilities: readonly string[];
  /** `ifname`, `local`, `mac`, `ifalias`, `ip` or `unhandled`. */
  readonly portIdType: string;
  readonly portId: string;
  readonly portDescription: string | null;
  /** Whether the port says that it is aggregated with others, as in a bond. */
  readonly isAggregated: boolean;
}
