import { describeDuplicate, rosterOf } from "../../analysis/compare/roster.ts";
import { networkOf } from "../../analysis/network/network.ts";
import { InputError, NoAnswer, within } from "../../base/errors.ts";
import { counted } from "../../base/words.ts";
import { linesOf, textOf } from "../../decode/text.ts";
import { decodeIbnetdiscover } from "../../decode/tools/ibnetdiscover.ts";
import { IS_A_FABRIC } from "../../decode/formats.ts";
import { nameOfPath, readInput } from "../../input/open/read_file.ts";
import type { Fabric } from "../../model/fabric.ts";
import { networkJson, networkText } from "../../report/network/answer.ts";
import { networkSvg } from "../../report/network/picture.ts";
import { kubernetesLabels, slurmBlock, slurmTree } from "../../report/network/schedulers.ts";
import type { Arguments } from "../arguments.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";
import { survey } from "../survey.ts";

const FILES = new Map([["slurm-tree", slurmTree], ["slurm-block", slurmBlock], [
  "labels",
  kubernetesLabels,
]]);

export async function run(args: Arguments): Promise<Outcome> {
  args.exclude("json", "format");
  // Stdin can be read only once, so it has to be the dump.
  const { summaries, unreadable } = await survey(args.operands.filter((it) => it !== "-"), {
    plugs: true,
  });
  const dumps = unreadable.filter(({ reason }) => reason === IS_A_FABRIC).map(({ path }) => path);
  const fabric = await loadFabric([...dumps, ...args.operands.filter((it) => it === "-")]);
  const failures = unreadable.filter(({ path }) => !dumps.includes(path)).map((it) =>
    `${it.path}: ${it.reason}`
  );
  if (summaries.length === 0 && !fabric) {
    throw new InputError(`nothing could be read: ${failures[0] ?? "there are no files"}`);
  }
  failures.forEach(remark);
  const { nodes, duplicates } = rosterOf(summaries);
  duplicates.map(describeDuplicate).forEach(remark);
  const network = networkOf(
    nodes.flatMap(({ name, plugs }) => plugs ? [{ name, plugs }] : []),
    fabric,
  );

  const format = args.text("format") ?? "text";
  const write = FILES.get(format);
  if (write) {
    if (failures.length > 0) {
      throw new NoAnswer(
        `${counted(failures.length, "input")} could not be read, so nodes would be missing`,
      );
    }
    const output = write(network);
    for (const { reason, fix } of fabric ? network.notChecked : []) {
      if (fix) remark(`${reason}; ${fix}`);
    }
    if (network.verdict === "fail") remark("the cabling has faults; `topo network` lists them");
    return { output };
  }
  const output = format === "svg"
    ? networkSvg(network)
    : jsonOr(args, () => networkJson(network), (width) => networkText(network, width));
  const isIncomplete = failures.length > 0 || fabric?.cables.length === 0;
  return { output, exitCode: network.verdict === "fail" ? 1 : isIncomplete ? 3 : 0 };
}

/** Of two dumps of one subnet, the first counts. */
async function loadFabric(paths: readonly string[]): Promise<Fabric | null> {
  const subnets: Fabric[] = [];
  for (const path of paths) {
    const found = await within(nameOfPath(path), async () => {
      const fabric = decodeIbnetdiscover(linesOf(textOf(await readInput(path))));
      if (!fabric) throw new InputError("this is not the output of `ibnetdiscover`");
      return fabric;
    });
    const switches = [...found.nodes.values()].filter(({ kind }) => kind === "switch");
    const isKnown = switches.some(({ guid }) => subnets.some(({ nodes }) => nodes.has(guid)));
    if (isKnown) {
      remark(`${nameOfPath(path)} maps the same subnet as an earlier dump, and is not used`);
    } else subnets.push(found);
  }
  return subnets.length === 0 ? null : {
    nodes: new Map(subnets.flatMap(({ nodes }) => [...nodes])),
    cables: subnets.flatMap(({ cables }) => cables),
  };
}
