import { DEMOS } from "../../fixtures/demos.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { InputError, quote } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { bold, definitions } from "../report/text/lines.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import type { Arguments } from "./arguments.ts";
import { jsonOr, type Outcome } from "./output.ts";

export async function demoSnapshot(name: string): Promise<Snapshot> {
  const demo = DEMOS.find((demo) => demo.name === name.toLowerCase());
  if (demo) return { ...await snapshotOf(demo.build()), simulated: demo.name };
  const hint = didYouMean(name, DEMOS.map(({ name }) => name));
  throw new InputError(`no demo ${quote(name)}${hint} See \`topo --demo list\``);
}

export function listDemos(args: Arguments): Outcome {
  return {
    output: jsonOr(
      args,
      () => ({ demos: DEMOS.map(({ name, summary }) => ({ name, summary })) }),
      (width) => definitions(DEMOS.map(({ name, summary }) => [bold(name), summary]), width),
    ),
  };
}
