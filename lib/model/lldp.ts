/** The LLDP neighbours of one host's Ethernet ports, as `lldpctl` shows them. */

export interface LldpTable {
  readonly host: string;
  /** False when `host` is guessed from the file's name, or is an srun task number. */
  readonly isNamed: boolean;
  /** Empty for a host without neighbours. One port may have several. */
  readonly neighbours: readonly Neighbour[];
}

export interface Neighbour {
  /** The host's interface on which the neighbour was seen. */
  readonly interface: string;
  /** Usually a MAC address, in lower case. */
  readonly chassisId: string;
  /** In all text fields, each run of white space is reduced to one space. */
  readonly systemName: string | null;
  readonly systemDescription: string | null;
  /** The enabled capabilities, as lldpd names them: `Bridge`, `Router`, `Station`. */
  readonly capabilities: readonly string[];
  /** `ifname`, `local`, `mac`, `ifalias`, `ip` or `unhandled`. */
  readonly portIdType: string;
  readonly portId: string;
  readonly portDescription: string | null;
  /** Whether the port says that it is aggregated with others, as in a bond. */
  readonly isAggregated: boolean;
}
