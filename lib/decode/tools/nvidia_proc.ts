/** The files of NVIDIA's kernel module in `/proc`, as a bug report has them. */
import { parseBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import type { Format } from "../format.ts";
import { decodeBanner, decodeInformation } from "../snapshot/nvidia_files.ts";
import { fieldsOf } from "../snapshot/system.ts";

/** One more than the limit on listed devices, so that a longer list is still refused. */
const MAX_BLOCKS = 1025;

export const NVIDIA_PROC: Format = {
  name: "nvidia-proc",
  madeBy: "cat /proc/driver/nvidia/version /proc/driver/nvidia/gpus/*/information",
  command: /^\/proc\/driver\/nvidia\/.*(?:version|information)$/,
  topics: ["gpus"],
  starts: (line, next) =>
    /^NVRM version: /.test(line) || (/^Model:/.test(line) && /^IRQ:/.test(next)),
  decode(lines) {
    const text = lines.join("\n");
    const functions = present(
      text.split(/^(?=Model:)/m, MAX_BLOCKS).map((block) => {
        const busId = parseBusId(fieldsOf(block)("Bus Location") ?? "");
        return busId !== null && decodeInformation(busId, block);
      }),
    );
    const host = decodeBanner(/^NVRM version: .*/m.exec(text)?.[0] ?? "");
    return { sources: [{ name: NVIDIA_PROC.name, status: "ok" }], host, functions };
  },
};
