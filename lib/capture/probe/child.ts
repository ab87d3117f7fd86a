/** The probe process: the only place where a vendor library is loaded. */
import type { Library } from "../../../ffi/memory.ts";
import { openNvml } from "../../../ffi/nvml.ts";
import { ThisProcess } from "../../../ffi/process.ts";
import { messageOf } from "../../base/errors.ts";
import { askNvml } from "./ask_nvml.ts";
import type { Job, Message } from "./protocol.ts";

export async function runProbe(job: Job): Promise<void> {
  const process = new ThisProcess();
  process.dieWithParent();
  const write = process.takeStdout();

  // An answer waits for the next message, which follows at once, and the two share one write.
  let held = "";
  const hold = (message: Message) => held += `${JSON.stringify(message)}\n`;
  const send = (message: Message) => {
    write(hold(message));
    held = "";
  };
  const streamed =
    <Name extends string>(library: Library<Name>): Library<Name> => (name, ...args) => {
      send(["call", name, args]);
      const answer = library(name, ...args);
      hold(["answer", answer.status, answer.out]);
      return answer;
    };
  const load = <T>(open: (path: string) => T): T | null => {
    for (const path of job.libraries) {
      send(["loading", path]);
      try {
        return open(path);
      } catch (error) {
        send(["unloadable", messageOf(error)]);
      }
    }
    return null;
  };

  if (job.task === "nvml") {
    const nvml = load(openNvml);
    if (nvml) askNvml(streamed(nvml));
    send(["done"]);
    nvml?.("nvmlShutdown");
  } else {
    const cudart = load((await import("../../../ffi/cudart.ts")).openCudart);
    if (cudart && job.copies) {
      const { measureCopies } = await import("./copies.ts");
      measureCopies({ ...cudart, call: streamed(cudart.call) }, job.copies, process, send);
    } else if (cudart) {
      (await import("./ask_cudart.ts")).askCudart(streamed(cudart.call));
    }
    send(["done"]);
  }
  process.exit(0);
}
