/** An InfiniBand subnet, as `ibnetdiscover` maps it. */

export interface Fabric {
  /** By GUID. */
  readonly nodes: ReadonlyMap<string, FabricNode>;
  /** Each once. A switch's end comes first. */
  readonly cables: readonly Cable[];
}

export interface FabricNode {
  /** 16 hexadecimal digits, or the LLDP chassis id of an Ethernet switch. */
  readonly guid: string;
  /** An `aggregator` is the part of a switch that does SHARP's adding. */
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

/** The map of a network in one file, in a form that can cross between processes. */
export interface Subnet {
  readonly path: string;
  readonly nodes: readonly FabricNode[];
  readonly cables: readonly Cable[];
}
