/** `deno task bench [PART...]`: dist/topo on simulated machines, beside release 0.2.0 and other tools. */
import { benchDriver, benchHang } from "./bench/driver.ts";
import { benchFleet } from "./bench/fleet.ts";
import { benchHistory } from "./bench/history.ts";
import { benchBugReport, benchExplain, benchFlood, benchRealLog } from "./bench/logs.ts";
import { benchReport } from "./bench/report.ts";
import { setUp } from "./bench/setup.ts";

const PARTS = {
  driver: [benchDriver, benchHang],
  report: [benchReport],
  logs: [benchFlood, benchBugReport, benchExplain, benchRealLog],
  fleet: [benchFleet],
  history: [benchHistory],
};

const work = Deno.makeTempDirSync({ prefix: "topo-bench-" });
try {
  const setup = await setUp(work);
  const chosen = Object.entries(PARTS).filter(([name]) =>
    Deno.args.length === 0 || Deno.args.includes(name)
  );
  for (const bench of chosen.flatMap(([, benches]) => benches)) await bench(setup);
} finally {
  Deno.removeSync(work, { recursive: true });
}
