/** Reads amdgpu's files for one GPU. `xgmi_error` is never read, because reading clears it. */
import { rowsOf } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { BAD_PAGES, RAS_COUNTS, xgmiLinkStates } from "../snapshot/amd_files.ts";
import type { RecordedFolder } from "./recorder.ts";

/** Each bad page takes 28 bytes of the file, and the driver disables a GPU at a few thousand. */
const BAD_PAGES_LENGTH = 2 ** 20;

/** The driver has about 20 blocks, each with up to two files. */
const MAX_COUNT_FILES = 64;

export function captureAmdGpu(folder: RecordedFolder): void {
  for (const { file } of rowsOf(GPU_FACTS)) if (file) folder.text(file);
  for (const name of folder.list("ras", RAS_COUNTS).slice(0, MAX_COUNT_FILES)) {
    folder.text(`ras/${name}`);
  }
  folder.longText(BAD_PAGES, BAD_PAGES_LENGTH);
  const [sensors] = folder.list("hwmon", /^hwmon\d+$/);
  if (sensors) folder.text(`hwmon/${sensors}/power1_cap`);
  // Reading `gpu_metrics` queries the firmware, so it is skipped for a GPU without xGMI.
  if (folder.text("xgmi_physical_id") !== null) folder.bytes("gpu_metrics", xgmiLinkStates);
}
