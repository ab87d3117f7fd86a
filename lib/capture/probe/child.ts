/** The probe process: the only place where a vendor library is loaded. */
import type { Library } from "../../../ffi/memory.ts";
import { openNvml } from "../../../ffi/nvml.ts";
import { ThisProcess } from "../../../ffi/process.ts";
import { messageOf } from "../../base/errors.ts";
import { askNvml } from "./ask_nvml.ts";
import type { Message, ProbeJob } from "./protocol.ts";

/**
 * Linux's usual soft limit on open files, which Deno raises to the hard limit. NVML's client for
 * the persistence daemon uses memory and time for every possible descriptor: 52 GB and 24 s at a
 * limit of 2^30.
 */
const OPEN_FILES = 1024;

export async function runProbe(job: ProbeJob): Promise<void> {
  const process = new ThisProcess();
  process.dieWithParent();
  process.capOpenFiles(OPEN_FILES);
  const write = process.takeStdout();

  // An answer is buffered until the next message, which follows at once. That halves the writes.
  let buffered = "";
  const buffer = (message: Message) => {
    buffered += `${JSON.stringify(message)}\n`;
  };
  const send = (message: Message) => {
    buffer(message);
    write(buffered);
    buffered = "";
  };
  const withReporting =
    <Name extends string>(library: Library<Name>): Library<Name> => (name, ...args) => {
      send(["call", name, args]);
      const answer = library(name, ...args);
      buffer(["answer", answer.status, answer.out]);
      return answer;
    };

  try {
    send(["loading"]);
    if (job.task === "files") {
      const { readFilesInChild } = await import("./file_probe.ts");
      readFilesInChild(job, send);
      send(["done"]);
    } else if (job.task === "nvml") {
      const nvml = openNvml(job.library);
      askNvml(withReporting(nvml), job.depth, job.skippedGpus);
      send(["done"]);
      nvml("nvmlShutdown");
    } else {
      const { openCudart } = await import("../../../ffi/cudart.ts");
      const cudart = openCudart(job.library);
      const call = withReporting(cudart.call);
      if (job.copies) {
        const { measureCopies } = await import("./copies.ts");
        measureCopies({ ...cudart, call }, job.copies, process, send);
      } else {
        const { askCudart } = await import("./ask_cudart.ts");
        askCudart(call);
      }
      send(["done"]);
    }
  } catch (error) {
    send(["error", messageOf(error)]);
  }
  process.exit(0);
}
