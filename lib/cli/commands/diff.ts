/** `topo diff`: the differences between two nodes. */
import { diffProfiles } from "../../analysis/compare/diff.ts";
import { partChanges } from "../../analysis/compare/parts.ts";
import { profileOf } from "../../analysis/compare/profile.ts";
import { diffText } from "../../report/text/compare.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT } from "../exit_codes.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import { loadFile } from "../machine_options.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const first = await loadFile(args.operands[0] ?? "");
  const second = await loadFile(args.operands[1] ?? "");
  const changes = diffProfiles(profileOf(first), profileOf(second));
  const parts = partChanges(first.machine, second.machine);
  const same = changes.length === 0;
  const names = args.operands.map(nameOfPath);
  return {
    output: jsonOr(
      args,
      () => ({ same, changes, parts }),
      (width) => diffText(names, changes, parts, width),
    ),
    exitCode: same ? EXIT.done : EXIT.no,
  };
}
