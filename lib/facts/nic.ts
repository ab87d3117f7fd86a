/** The plain facts of a NIC. Its ports and interfaces are lists, and have their own decoders. */
import { fact } from "./fact.ts";
import { firmwareText, text } from "./value_types.ts";

/** 16 hexadecimal digits, from `0c42:a103:0065:d6b6` or `0x0c42a1030065d6b6`. */
export const guid: typeof text = {
  ...text,
  parse: (spelling) =>
    /^(?!0+$)[\da-f]{16}$/.exec(spelling.toLowerCase().replace(/^0x|:/g, ""))?.[0] ?? null,
};

export const NIC_FACTS = {
  guid: fact(guid, "identity", "The node GUID, as 16 hexadecimal digits.", { file: "node_guid" }),
  serial: fact(
    firmwareText,
    "identity",
    "The card's serial number, which all its PCI functions share.",
    {
      vpd: "SN",
    },
  ),
  partNumber: fact(firmwareText, "label", "The card's part number.", { vpd: "PN" }),
  boardId: fact(
    text,
    "label",
    "The board's PSID, which determines the firmware image that it takes.",
    {
      file: "board_id",
    },
  ),
  firmware: fact(text, "version", "The version of the NIC's firmware.", { file: "fw_ver" }),
};
