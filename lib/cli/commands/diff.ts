import { diffProfiles } from "../../analysis/compare/diff.ts";
import { profileOf } from "../../analysis/compare/profile.ts";
import { diffText } from "../../report/text/compare.ts";
import type { Arguments } from "../arguments.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import { loadFile } from "../machine_options.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const load = async (path = "") => profileOf(await loadFile(path));
  const changes = diffProfiles(await load(args.operands[0]), await load(args.operands[1]));
  const same = changes.length === 0;
  const names = args.operands.map(nameOfPath);
  return {
    output: jsonOr(args, () => ({ same, changes }), (width) => diffText(names, changes, width)),
    exitCode: same ? 0 : 1,
  };
}
