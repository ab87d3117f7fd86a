/** The plain facts of a NIC. Its ports and interfaces are lists, and are written by hand. */
import { fact } from "./fact.ts";
import { text } from "./value_types.ts";

export const NIC_FACTS = {
  firmware: fact(text, "version", "The version of its firmware.", { file: "fw_ver" }),
};
