/** Feeds damaged inputs to every parser, and whatever loads to the commands behind them. */
import { jobLog } from "../../fixtures/nccl_info.ts";
import { explain } from "../../lib/analysis/explain/explain.ts";
import { plotSvg } from "../../lib/report/draw/plot.ts";
import { explainText } from "../../lib/report/explain.ts";
import { networkOf } from "../../lib/analysis/network/network.ts";
import { networkText } from "../../lib/report/network/answer.ts";
import { networkSvg } from "../../lib/report/network/picture.ts";
import { slurmTree } from "../../lib/report/network/schedulers/slurm_tree.ts";
import { JOB_SAMPLES } from "../messages/jobs.ts";
import { dumpOf, railFabric } from "../support/fabric.ts";
import { chooseTargets, overrideFor, parseTargets } from "../../lib/analysis/arch.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { gradeRun } from "../../lib/analysis/collectives/grade_run.ts";
import { limitOf } from "../../lib/analysis/collectives/sol.ts";
import { gradeCopyRun } from "../../lib/analysis/copy_log.ts";
import { profileOf } from "../../lib/analysis/compare/profile.ts";
import { pickGpus } from "../../lib/analysis/placement/pick.ts";
import { planPin } from "../../lib/analysis/placement/pin.ts";
import { InputError, NoAnswer } from "../../lib/base/errors.ts";
import { COLLECTIVES } from "../../lib/catalog/collectives.ts";
import { parseCommandLine } from "../../lib/cli/parse.ts";
import { COMMANDS } from "../../lib/cli/table.ts";
import { decodePolicy } from "../../lib/decode/policy.ts";
import { tablesOf } from "../../lib/input/lldp_names.ts";
import { gpusOf } from "../../lib/model/devices.ts";
import { findGpus } from "../../lib/model/lookup.ts";
import { drawDot } from "../../lib/report/draw/dot.ts";
import { sceneOf } from "../../lib/report/draw/scene.ts";
import { drawSvg } from "../../lib/report/draw/svg.ts";
import { envExport } from "../../lib/report/exports/env.ts";
import { gresExport } from "../../lib/report/exports/gres.ts";
import { ncclXmlExport } from "../../lib/report/exports/nccl_xml.ts";
import { nfdExport } from "../../lib/report/exports/nfd.ts";
import { prometheusExport } from "../../lib/report/exports/prometheus.ts";
import { healthText } from "../../lib/report/health.ts";
import { formatJson } from "../../lib/report/json/format.ts";
import { reportJson } from "../../lib/report/json/report.ts";
import { copyRunText } from "../../lib/report/text/bench.ts";
import { render } from "../../lib/report/text/lines.ts";
import { overviewText } from "../../lib/report/text/overview.ts";
import { pathText } from "../../lib/report/text/path.ts";
import { logText, solText } from "../../lib/report/text/speed.ts";
import { treeText } from "../../lib/report/text/tree.ts";
import { readSnapshot } from "../../lib/snapshot/validate_snapshot.ts";
import { SnapshotCache } from "../../lib/snapshot/cache.ts";
import { readByLine } from "../../lib/snapshot/read_by_line.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { deepEqual } from "../support/assert.ts";
import { CUSTOMER_FILES, lldpFile } from "../support/customer_files.ts";
import { LLDP_FORMATS } from "../support/lldpd.ts";
import { CORPUS, corpusFiles } from "../support/harness.ts";
import {
  contentsOfText,
  demo,
  fromText,
  readLog,
  report,
  snapshotText,
  topology,
} from "../support/machines.ts";
import { POLICY } from "../support/policies.ts";
import { ncclJson, ncclLog, PASTES } from "../support/samples.ts";
import { LOSSLESS } from "../support/savings.ts";
import { mutateJson, mutateText, oneOf, randomFrom } from "./mutate.ts";

const plain = (lines) => render(lines, false);
const jobOn = ({ machine }, nodes) => ({ gpus: gpusOf(machine), nodes });

/** A report that was written must open again, whatever it was made from. */
function reopen(found) {
  const text = formatJson(reportJson(found));
  try {
    fromText(text);
  } catch (error) {
    throw new Error(`its report does not open: ${error.message}`);
  }
  return text;
}

const VIEWS = [
  reopen,
  reopen,
  (it) => plain(overviewText(it, 60)),
  (it) => plain(treeText(it, 100)),
  (it) =>
    it.machine.devices.length > 1 &&
    plain(pathText(it, it.route(it.machine.devices[0], it.machine.devices.at(-1)), 100)),
  (it) => drawSvg(sceneOf(it)) + drawDot(sceneOf(it)),
  (it, good) => plain(healthText(it.machine.host, runChecks(it, { like: profileOf(good) }), 100)),
  (it) => prometheusExport(it, runChecks(it)) + nfdExport(it, runChecks(it)),
  (it) => plain(solText(limitOf(it, jobOn(it, 1), COLLECTIVES[0]), 1e9, 5e3, 100)),
  (it) => plain(solText(limitOf(it, jobOn(it, 2), COLLECTIVES[3]), 1e9, 5e3, 100)),
  (it) => pickGpus(it, gpusOf(it.machine), 2).reason,
  (it) =>
    planPin(it, { gpus: [], allowedCpus: [0], environment: { LOCAL_RANK: "1" } }).remarks.join(),
  envExport,
  gresExport,
  ncclXmlExport,
];

/** Each is a text to damage, and what to do with the result. Small ones come up more often. */
export async function loadTargets() {
  const good = await topology(demo("dgx-1"));
  const asMachine = (text, random) => {
    const others = random(8) === 0 ? [oneOf(random, Object.values(PASTES))] : [];
    return oneOf(random, VIEWS)(fromText(text, ...others), good);
  };
  const asLog = (text, random) => {
    const given = { collective: random(2) ? COLLECTIVES[1] : null, gpus: null };
    const runs = contentsOfText(text, "benchmarks")
      .map((run) => ({ ...gradeRun(good, run, given), file: "log" }));
    return plain(logText(runs, 100)) + plotSvg(runs);
  };
  const asCopies = (text) =>
    contentsOfText(text, "copyRuns")
      .map((run) => plain(copyRunText(gradeCopyRun("log", run, [good]), 100))).join("");
  const asNetwork = (maps, random) =>
    oneOf(random, [
      (it) => plain(networkText(it, 100)),
      (it) => networkSvg(it, new Map()),
      (it) => slurmTree(it).content,
    ])(networkOf([], maps));
  const asLldp = (text, random) => {
    const refuse = (_place, reason) => {
      throw new InputError(reason);
    };
    const lldp = tablesOf(contentsOfText(text, "lldp"), [], refuse);
    return asNetwork({ fabric: null, lldp }, random);
  };
  const lldpTexts = LLDP_FORMATS.flatMap((format) => [
    lldpFile(`imitations.${format}`),
    ["pdsh's labels", "srun's labels", "Ansible's command"]
      .map((name) => LOSSLESS[name](lldpFile(`odd-text.${format}`))).join(""),
  ]);
  const wiring = [{ name: "n1", topology: await topology(demo("hgx-h100")) }];
  const asJobLog = (text) => plain(explainText(explain(readLog(text), wiring), 100));
  const read = (folder, pattern) =>
    CORPUS ? corpusFiles(folder, pattern).map((it) => Deno.readTextFileSync(it)) : [];
  const simulated = ["workstation", "gb200", "dgx-1", "mi300x", "kvm-guest"].map((name) =>
    demo(name)
  );
  const snapshots = await Promise.all(simulated.map(snapshotText));
  const machines = [
    ...Object.values(PASTES),
    ...Object.values(CUSTOMER_FILES),
    ...Object.values(LOSSLESS).map((save) => save(CUSTOMER_FILES.JOURNAL + CUSTOMER_FILES.QUERY)),
    ...snapshots,
    ...await Promise.all(simulated.map(async (it) => JSON.stringify(await report(it)))),
    ...["hwloc-xml", "nccl-xml", "smi-topo", "smi-nvlink"].flatMap((folder) => read(folder)),
    ...["lspci", "lspci-tv", "amd-topo", "collect-env", "ibstat", "ibv-devinfo", "smi-plain"]
      .flatMap((folder) => read(folder, /txt$/)),
    ...read("kernel-log", /log$/),
  ];
  const faulty = await topology(demo("hgx-h100-faults"));
  const asPolicy = (text) => {
    const health = runChecks(faulty, { policy: decodePolicy(text, "policy.toml", "2027-01-01") });
    return plain(healthText(faulty.machine.host, health, 100)) + prometheusExport(faulty, health);
  };
  const options = { portable: false, ptx: true, toolkit: 1208 };
  const targets = [
    ...machines.map((text) => [text, asMachine]),
    ...[ncclLog(), ncclJson(), ...read("nccl-tests", /log$/)].map((text) => [text, asLog]),
    [Object.values(JOB_SAMPLES).join("\n"), asJobLog],
    ...[jobLog(demo("hgx-h100"), 2), ...read("nccl-debug", /log$/)].map((text) => [text, asJobLog]),
    ...[
      CUSTOMER_FILES.NVBANDWIDTH,
      CUSTOMER_FILES.P2P_BANDWIDTH,
      ...read("p2p-bandwidth"),
      ...read("nccl-tests", /^nvbandwidth/),
    ].map((text) => [text, asCopies]),
    ...lldpTexts.map((text) => [text, asLldp]),
    [
      dumpOf(railFabric(3)),
      (text, random) => asNetwork({ fabric: contentsOfText(text, "fabrics")[0], lldp: [] }, random),
    ],
    [snapshots[0], (text) => {
      const snapshot = readByLine(text, new SnapshotCache());
      if (snapshot) deepEqual(snapshot, readSnapshot(JSON.parse(text)));
    }],
    [
      snapshots[0],
      (text) => void redact(contentsOfText(text)[0].snapshot ?? JSON.parse(snapshots[0])),
    ],
    [POLICY, asPolicy],
    ["sm_90a 8.6 120", (text) => void chooseTargets(parseTargets(text), options)],
    ["sm90_*.cu=90a", (text) => void overrideFor("src/sm90_gemm.cu", [text])],
    ["0-3,GPU5,0000:8a:00.0", (text) => void findGpus(good.machine, text)],
    [
      COMMANDS.flatMap((it) => it.examples).join("\n"),
      (text, random) => void parseCommandLine(oneOf(random, text.split("\n")).split(" ").slice(1)),
    ],
  ];
  return targets.flatMap((target) =>
    Array(Math.ceil(Math.min(6e4 / target[0].length, 12))).fill(target)
  );
}

/** Returns the input, whether it was accepted, and the fault if there was one. */
export function fuzzOnce(targets, seed) {
  const random = randomFrom(seed);
  const [original, use] = oneOf(random, targets);
  let input = original;
  if (/^\{\s*"(?:schema_version|args)"/.test(input) && random(8) > 0) {
    input = mutateJson(random, JSON.parse(input));
  } else for (let count = 1 + random(3); count > 0; count--) input = mutateText(random, input);
  try {
    const text = use(input, random) || "";
    if (/[^\P{Cc}\n]/u.test(text)) throw new Error("a control character is in the output");
    const leak = /\bNaN\b|\bundefined\b|\bInfinity\b(?! Fabric)|\[object /.exec(text)?.[0];
    if (leak && !input.includes(leak)) throw new Error(`${leak} is in the output`);
    return { input, isAccepted: true };
  } catch (error) {
    return {
      input,
      fault: error instanceof InputError || error instanceof NoAnswer ? null : error,
    };
  }
}
