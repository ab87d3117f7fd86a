/** The health files of an AMD GPU. Their formats are from amdgpu_ras.c and kgd_pp_interface.h. */
import { range } from "../base/lists.ts";
import type { ReadBytes } from "./folder.ts";

/** The files in `ras` that count one hardware block's errors. Newer drivers use the `aca_` form. */
export const RAS_COUNTS = /^(?:([\w.]+)_err_count|aca_([\w.]+))$/;

export const BAD_PAGES = "ras/gpu_vram_bad_pages";

/** Where `gpu_metrics` 1.7 and 1.8 keep the links' states. Each is 16 bits: 1 is up, 0 is down. */
const LINK_STATES = { versions: ["0107", "0108"], offset: 264, links: 8 };

/** Counts the xGMI links in `gpu_metrics`. A link that is not in use is neither up nor down. */
export function xgmiLinkStates(read: ReadBytes): { up: number; down: number } | null {
  const { versions, offset, links } = LINK_STATES;
  const version = read(0, 4)?.slice(4, 8) ?? "";
  if (!versions.includes(version)) return null;
  const hex = read(offset, links * 2);
  if (!hex) return null;
  const count = (state: string) =>
    range(links).filter((at) => hex.startsWith(state, at * 4)).length;
  return { up: count("0100"), down: count("0000") };
}
