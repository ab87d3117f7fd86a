/** Large logs. All are simulated, but for one that repeats a real log of the corpus. */
import { hgxH100 } from "../../fixtures/machines/servers.ts";
import { rankLog } from "../../fixtures/nccl_info.ts";
import { range } from "../../lib/base/lists.ts";
import { peakMegabytes, race, show } from "./measure.ts";
import type { Setup } from "./setup.ts";

function measure(argv: string[], rounds: number, seconds?: number, megabytes?: number): void {
  show("time", race({ run: { argv } }, rounds).run / 1000, "s", seconds);
  show("peak memory", peakMegabytes({ argv }), "MB", megabytes);
}

const xid = (n: number) =>
  `[${9000 + n}.250000] NVRM: Xid (PCI:0000:${
    n % 8
  }b:00): 119, pid=${n}, name=python, Timeout waiting for RPC\n`;

export function benchFlood({ work, topo }: Setup): void {
  Deno.writeTextFileSync(`${work}/flood`, range(100_000).map(xid).join(""));
  console.log("topo check on 100,000 Xid lines; median of 5");
  measure([topo, "check", "--from", `${work}/flood`], 5, 1);
}

/** Half of it is the kernel's log, which has to be read, and half is of no interest. */
export function benchBugReport({ work, topo }: Setup): void {
  const chatter = (n: number) =>
    n % 20 === 0
      ? xid(n)
      : `[${
        9000 + n
      }.250000] audit: type=1400 audit(${n}): apparmor="STATUS" operation="profile_load"\n`;
  for (const megabytes of [30, 60]) {
    const lines = range(megabytes * 5200).map(chatter).join("");
    const parts = [
      "Start of NVIDIA bug report log file.\n",
      `dmesg:\n${lines}`,
      `*** /proc/modules\n`,
    ];
    const text = parts.join(`${"_".repeat(44)}\n\n`).padEnd(
      megabytes * 1e6,
      `${"0123 ".repeat(15)}\n`,
    );
    Deno.writeTextFileSync(`${work}/bug-report`, text);
    console.log(`topo check on a bug report of ${megabytes} MB; median of 3`);
    measure([topo, "check", "--from", `${work}/bug-report`], 3, 3, 400);
  }
}

const watchdogLines = (rank: number) =>
  [
    `[Rank ${rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4812, ` +
    "OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600022 milliseconds",
    `[PG ID 0 PG GUID 0(default_pg) Rank ${rank}] Timeout at NCCL work: 4812, ` +
    "last enqueued NCCL work: 4812, last completed NCCL work: 4811.",
  ].map((text) => `[rank${rank}]:[E412 09:14:01.331820417 ProcessGroupNCCL.cpp:632] ${text}\n`)
    .join("");

export function benchExplain({ work, topo }: Setup): void {
  const [machine, path] = [hgxH100(), `${work}/nccl.log`];
  for (const rank of range(4096)) {
    Deno.writeTextFileSync(path, rankLog(machine, 512, rank, 950), { append: true });
  }
  Deno.writeTextFileSync(path, range(4096).map(watchdogLines).join(""), { append: true });
  console.log(`topo explain on ${(Deno.statSync(path).size / 1e9).toFixed(2)} GB from 4,096 ranks`);
  measure([topo, "explain", path, "--demo", "hgx-h100"], 1, 20, 300);
  Deno.removeSync(path);
}

const REAL_LOG = "nccl-debug/ib-gdr-2node-2.22.log";
const REAL_LOG_BYTES = 200e6;

/** A log that repeats itself is quicker to read, so the second input stamps each copy with its number. */
export function benchRealLog({ work, topo, release }: Setup): void {
  const corpus = Deno.env.get("TOPO_CORPUS");
  if (!corpus) return console.log(`Skipped: TOPO_CORPUS does not name a folder with ${REAL_LOG}`);
  const [text, path] = [Deno.readTextFileSync(`${corpus}/${REAL_LOG}`), `${work}/real.log`];
  const inputs = [
    { what: "repeated", copy: () => text, target: 5 },
    {
      what: "no two copies alike",
      copy: (n: number) => text.replace(/^(?=.)/gm, `[${1000 + n}] `),
    },
  ];
  for (const { what, copy, target } of inputs) {
    const copies = range(Math.round(REAL_LOG_BYTES / copy(0).length));
    Deno.writeTextFileSync(path, copies.map(copy).join(""));
    console.log(`topo explain on 200 MB of real NCCL lines, ${what}; median of 3`);
    const times = race({
      now: { argv: [topo, "explain", path] },
      released: { argv: [`${release}/dist/topo`, "explain", path] },
      // With its output on /dev/null, grep would stop at the first match.
      grep: {
        argv: ["sh", "-c", `grep -cE 'NCCL (WARN|INFO).*(via|error)' "$0" >"$0.count"`, path],
      },
    }, 3);
    show("time", times.now / 1000, "s");
    show("against grep", times.now / times.grep, "", target);
    show("release 0.2.0 against grep", times.released / times.grep, "");
  }
  Deno.removeSync(path);
}
