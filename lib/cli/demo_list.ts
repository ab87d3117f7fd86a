/** `--demo list`: names the simulated machines. */
import { DEMOS } from "../../fixtures/demos.ts";
import { bold, definitions } from "../report/text/lines.ts";
import type { Arguments } from "./arguments.ts";
import { jsonOr, type Outcome } from "./output.ts";

export function listDemos(args: Arguments): Outcome {
  return {
    output: jsonOr(
      args,
      () => ({ demos: DEMOS.map(({ name, summary }) => ({ name, summary })) }),
      (width) => definitions(DEMOS.map(({ name, summary }) => [bold(name), summary]), width),
    ),
  };
}
