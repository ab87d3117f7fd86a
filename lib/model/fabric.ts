/** An InfiniBand subnet, as `ibnetdiscover` maps it. */

export interface Fabric {
  /** Keyed by GUID. */
  readonly nodes: ReadonlyMap<string, FabricNode>;
  /** Each cable appears once, with a switch's end first. */
  readonly cables: readonly Cable[];
}

export interface FabricNode {
  /** 16 hexadecimal digits, or the LLDP chassis id of an Ethernet switch. */
  readonly guid: string;
  /** An `aggregator` is a SHARP aggregation node, the part of a switch that computes reductions. */
  readonly kind: "switch" | "adapter" | "aggregator" | "router";
  readonly description: string;
  readonly deviceId: string;
  readonly isEthernet?: boolean;
}

export interface CableEnd {
  readonly node: FabricNode;
  readonly port: number;
}

export interface Cable {
  readonly ends: readonly [CableEnd, CableEnd];
  readonly width: number | null;
  /** `HDR`, `NDR` and so on. */
  readonly speed: string | null;
}

/** The network that one file describes, as plain data that a worker process can send as JSON. */
export interface Subnet {
  readonly path: string;
  readonly nodes: readonly FabricNode[];
  readonly cables: readonly Cable[];
}
