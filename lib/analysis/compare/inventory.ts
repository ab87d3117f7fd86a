/** The parts of a node, as `fleet` lists them. The rows are plain data, for passing between processes. */
import type { Machine } from "../../model/machine.ts";
import { partOf } from "../finding.ts";

/** A row for each part. The keys are the columns of the CSV, in order. */
export function inventoryOf(machine: Machine) {
  return machine.devices.map(({ kind, name, model, gpu, nic }) => {
    const { bus_id, serial, slot, module_id } = partOf(machine, name);
    return {
      kind,
      name,
      bus_id,
      model,
      serial,
      part_number: gpu?.partNumber ?? nic?.boardId ?? null,
      firmware: gpu?.vbios ?? nic?.firmware ?? null,
      slot,
      module_id,
      guid: nic?.guid ?? null,
      uuid: gpu?.uuid ?? null,
    };
  });
}

export type Inventory = ReturnType<typeof inventoryOf>;
