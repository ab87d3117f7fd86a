/** Reading a policy, and applying it to one node. */
import * as fc from "fast-check";
import { runChecks, unhealthyGpus } from "../../lib/analysis/checks/run.ts";
import { InputError } from "../../lib/base/errors.ts";
import { decodePolicy } from "../../lib/decode/policy.ts";
import { deepEqual, equal, ok, throws } from "../support/assert.ts";
import { demo, hgx, topology } from "../support/machines.ts";
import { POLICY } from "../support/policies.ts";

const seeded = { seed: 1, numRuns: 300 };
const decode = (text, today = "2027-01-01") => decodePolicy(text, "policy.toml", today);
const refuses = (text, wanted) =>
  throws(() => decode(text), (it) => it instanceof InputError && wanted.test(it.message), text);
const silence = (check, until, more = "") =>
  `[[silence]]\ncheck = "${check}"\nreason = "known"\nuntil = ${until}\n${more}\n`;

Deno.test("what is written in a policy is what is read", () => {
  const words = fc.string({ unit: "grapheme", minLength: 1 }).map((it) => `a${it}z`);
  const values = fc.tuple(fc.nat(), fc.boolean(), words, fc.nat(98), fc.constantFrom("\n", "\r\n"));
  fc.assert(
    fc.property(values, ([number, flag, text, host, newline]) => {
      const { nodes, silences, resumesInSlurm } = decode([
        "[[nodes]]",
        `hosts = "N[${host}-${host + 1}].example"`,
        `power_limit_watts = ${number}`,
        `nic_firmware = [${JSON.stringify(text)}]`,
        `ecc = ${flag}`,
        "[[silence]]",
        'check = "xid"',
        `reason = ${JSON.stringify(text)}`,
        "until = 2027-01-31",
        "[slurm]",
        `resume = ${!flag}`,
      ].join(newline));
      const hosts = [`N${host}.example`, `N${host + 1}.example`];
      deepEqual(nodes, [{ hosts, powerLimitWatts: number, nicFirmware: [text], ecc: flag }]);
      deepEqual(silences, [{ check: "xid", reason: text, until: "2027-01-31" }]);
      equal(resumesInSlurm, !flag);
    }),
    seeded,
  );
});

Deno.test("a date is read as it is written if the calendar has it, and else refused", () => {
  const dates = fc.tuple(
    fc.integer({ min: 2024, max: 2032 }),
    fc.nat(13),
    fc.integer({ min: 27, max: 32 }),
  );
  fc.assert(
    fc.property(dates, ([year, month, day]) => {
      const date = [year, month, day].map((it) => `${it}`.padStart(2, "0")).join("-");
      const days = [0, 31, year % 4 ? 28 : 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0][month];
      if (day <= days) equal(decode(silence("xid", date)).silences[0].until, date);
      else refuses(silence("xid", date), /^line 4: /);
    }),
    seeded,
  );
});

Deno.test("each misspelt key and each value of a wrong kind is refused by its name", () => {
  const lines = [...POLICY.matchAll(/^(\w+) = .*/gm)];
  ok(lines.length > 15);
  for (const [line, key] of lines) {
    refuses(POLICY.replace(line, `x${line}`), new RegExp(`^unknown key \\S+\\.x${key}$`));
    for (
      const value of ["-1", "1.5", "nan", '" "', "[1]", "{}", "10:00:00", "2027-01-31T10:00:00Z"]
    ) {
      refuses(POLICY.replace(line, `${key} = ${value}`), new RegExp(`^\\S+\\.${key}(\\[1\\])?: `));
    }
  }
});

Deno.test("a mistake's message says what to write", () => {
  refuses("[nodes]\ngpus = 8", /^nodes: start each block with \[\[nodes\]\]$/);
  refuses("nodes = [[]]", /^nodes\[1\]: start it with \[\[nodes\]\]$/);
  refuses("[[slurm]]\nresume = true", /^slurm: start it with \[slurm\]$/);
  refuses('[[nodes]]\nhosts = "n[1-"', /^nodes\[1\]\.hosts: .*not a list of hosts/);
  refuses("[[nodes]]\nmin_driver = 570.10", /in quotes/);
  refuses("[[nodes]]\nvbios = []", /^nodes\[1\]\.vbios: it is empty/);
  refuses("[[nodes]]\ngpus =\u00a08", /^line 2: .*no-break space/);
  refuses("[[nodes]]\nproduct = “H100”", /^line 2: .*curly quote/);
});

Deno.test("a silence holds on its last day, and a finding needs one for each of its parts", async () => {
  const braked = await topology(
    hgx((it) => it.gpus.slice(1, 3).forEach(({ gpu }) => gpu.clockReasons = 0x88)),
  );
  const until = (text, today) =>
    runChecks(braked, { policy: decode(text, today) }).findings
      .find(({ check }) => check === "gpu-throttle").silenced?.until;
  const one = silence("gpu-throttle", "2027-03-01", 'part = "GPU1"');
  const both = one + silence("gpu-throttle", "2027-01-31", 'part = "gpu2"');
  deepEqual(
    [until(one), until(both, "2027-01-31"), until(both, "2027-02-01")],
    [undefined, "2027-01-31", undefined],
  );
});

Deno.test("--only outranks the policy's skip, which pick still follows", async () => {
  const faulty = await topology(demo("hgx-h100-faults"));
  const policy = decode('[[nodes]]\nskip = ["gpu-memory", "xid", "gpu-recovery"]');
  equal(runChecks(faulty, { policy, only: ["gpu-memory"] }).verdict, "fail");
  deepEqual([[...unhealthyGpus(faulty).keys()], [...unhealthyGpus(faulty, policy).keys()]], [[
    "GPU3",
  ], []]);
});
