/** `lspci -vvv | grep ACSCtl`, which NCCL's guide asks for. Its lines do not name their devices. */
import type { Format } from "../format.ts";
import { matchesIn } from "../text.ts";
import { acsRedirects } from "./lspci_block.ts";

const CONTROL = /^\s*ACSCtl:\s+(.*CmpltRedir[+-].*)/;

export const LSPCI_ACS: Format = {
  name: "lspci-acs",
  madeBy: "sudo lspci -vvv | grep ACSCtl",
  topics: [],
  // In lspci's whole output, the next capability or the driver follows.
  starts: (line, next, command) =>
    CONTROL.test(line) && (/^\s*(?:ACSC(?:tl|ap):|$)/.test(next) || /grep\b.*acs/i.test(command)),
  decode(lines) {
    const settings = matchesIn(lines, CONTROL).map(([, bits = ""]) => acsRedirects(bits));
    return {
      sources: [{ name: LSPCI_ACS.name, status: "ok" }],
      host: { acsPorts: settings.length, acsRedirectingPorts: settings.filter(Boolean).length },
      functions: [],
    };
  },
};
