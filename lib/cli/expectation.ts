import { within } from "../base/errors.ts";
import type { Expectation } from "../analysis/checks/expect.ts";
import { profileOf } from "../analysis/compare/profile.ts";
import type { Arguments } from "./arguments.ts";
import { loadFile } from "./machine_options.ts";

/** Reads `--expect` and `--expect-gpus`. */
export async function loadExpectation(args: Arguments): Promise<Expectation> {
  const gpus = args.count("expect-gpus", 0) ?? undefined;
  const path = args.text("expect");
  if (path === null) return { gpus };
  return { gpus, like: profileOf(await within("--expect", () => loadFile(path))) };
}
