/** Reads the options that `check`, `fleet`, `history` and `export` share. */
import { type CheckOptions, validateCheckOptions } from "../analysis/checks/run.ts";
import { profileOf } from "../analysis/compare/profile.ts";
import { within } from "../base/errors.ts";
import { parseAge } from "../base/units.ts";
import type { Arguments } from "./arguments.ts";
import { loadFile } from "./machine_options.ts";
import { policyOf } from "./policy_option.ts";

export async function checkOptionsOf(args: Arguments): Promise<CheckOptions> {
  const ids = (name: string) =>
    args.all(name).flatMap((list) => list.split(",")).map((id) => id.trim());
  const options = {
    policy: await policyOf(args),
    only: ids("only"),
    skip: ids("skip"),
    require: ids("require"),
    fail: ids("fail"),
    warn: ids("warn"),
    strict: args.has("strict"),
    gpus: args.count("expect-gpus", 0) ?? undefined,
    nics: args.count("expect-nics", 0) ?? undefined,
    sinceSeconds: args.parsed("since", "a time such as 30m, 2h or 7d", parseAge) ?? undefined,
  };
  validateCheckOptions(options);
  const path = args.text("expect");
  if (path === null) return options;
  return { ...options, like: profileOf(await within("--expect", () => loadFile(path))) };
}
