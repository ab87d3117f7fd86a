/** Whose LLDP table is whose: files for each host, and many hosts in one file. */
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { zipSync } from "fflate";
import { deepEqual, equal, match } from "../support/assert.ts";
import { CUSTOMER_FILES, lldpFile } from "../support/customer_files.ts";
import { cliTest, output, tempDir, tempFile } from "../support/harness.ts";
import { folderOf, surveyLldp } from "../support/lldp_tables.ts";
import { LLDP_FORMATS } from "../support/lldpd.ts";
import { eachLine } from "../support/manglings.ts";

const NO_DAEMON = `${lldpFile("no-daemon.txt").split("\n")[0]}\n`;
const NOT_FOUND = "bash: line 1: lldpctl: command not found\n";
const NO_ROUTE = "ssh: connect to host n6 port 22: No route to host\n";
const uname = (host) => `Linux ${host} 5.15.0-91-generic #101-Ubuntu SMP x86_64 GNU/Linux\n`;

const labelled = (label, text) => eachLine((line) => `${label}: ${line}`)(text);

/** Each host's first port, with `?` after a name that is a guess; then the unreadable hosts. */
async function read(...paths) {
  const { lldp, unreadable } = await surveyLldp(...paths);
  return [
    ...lldp.map(({ host, isNamed, neighbours }) =>
      `${host}${isNamed ? "" : "?"} ${neighbours[0]?.portId ?? "none"}`
    ).sort(),
    ...unreadable.map(({ path, reason }) =>
      `${path.replace(/^.*[(/]|\)$/g, "")}: ${reason.replace(/^line \d+: |[;:].*/g, "")}`
    ).sort(),
  ];
}
const readText = (text) => read(tempFile(text, "lldp.txt"));

async function tarOf(folder) {
  const path = `${tempDir()}/all.tar.gz`;
  await output(["tar", "-czf", path, "-C", folder, "."]);
  return path;
}

const oneLine = (text) => text.trimEnd().replaceAll("\n", "\\n").replaceAll("\r", "\\r");
const result = (stdout) => JSON.stringify({ changed: true, msg: "", rc: 0, stderr: "", stdout });

/** Each writes one host's output. */
const LAUNCHERS = {
  pdsh: labelled,
  "clush -b": (host, text) => `${"-".repeat(15)}\n${host}\n${"-".repeat(15)}\n${text}`,
  dshbak: (host, text) => `${"-".repeat(16)}\n${host}\n${"-".repeat(16)}\n${text}`,
  ansible: (host, text) => `${host} | CHANGED | rc=0 >>\n${text}`,
  "ansible -o": (host, text) => `${host} | CHANGED | rc=0 | (stdout) ${oneLine(text)}\n`,
  "ansible-playbook -v": (host, text) => `changed: [${host}] => ${result(text)}\n`,
};

for (const format of LLDP_FORMATS) {
  /** A table whose first port is `swpN`. */
  const table = (number) => lldpFile(`odd-text.${format}`).replaceAll("swp1", `swp${number}`);
  const cut = table(9).slice(0, table(9).indexOf("\n", table(9).indexOf("leaf2")) + 1);

  Deno.test(`${format}: a host is named after its file, in a folder, a tar or a zip`, async () => {
    const names = {
      "n1.json": "n1",
      "n2.lldp": "n2",
      "lldp-n3.txt": "n3",
      "n4.lldp.json0": "n4",
      "n5/lldp.txt": "n5",
      "n6/lldpctl_-f_json": "n6",
      "n7.example.com.keyvalue": "n7.example.com",
      "10.0.0.1.txt": "10.0.0.1",
      "rack1/gpu-a-01_2026-03-01.out": "gpu-a-01",
      "alpha/cables.txt": "alpha",
      "beta/cables.txt": "beta",
    };
    const files = Object.keys(names).map((path, at) => [path, table(at)]);
    files.push(["n8.json", ""], ["n9.lldp", NO_DAEMON], ["n10.json", cut]);
    const folder = folderOf(Object.fromEntries(files));
    const zip = zipSync(
      Object.fromEntries(files.map(([path, text]) => [path, new TextEncoder().encode(text)])),
    );
    for (const path of [folder, await tarOf(folder), tempFile(zip, "all.zip")]) {
      deepEqual(await read(path), [
        ...Object.values(names).map((host, at) => `${host}? swp${at}`).sort(),
        "n10.json: the input is cut short",
        "n8.json: the input is empty",
        "n9.lldp: lldpd is not running",
      ]);
    }
  });

  for (const [launcher, write] of Object.entries(LAUNCHERS)) {
    Deno.test(`${format}: under ${launcher}, a host that failed costs no other`, async () => {
      const texts = [table(1), cut, table(3), NO_DAEMON, NOT_FOUND, NO_ROUTE, "Bus error\n"];
      deepEqual(await readText(texts.map((text, at) => write(`n${at + 1}`, text)).join("")), [
        "n1 swp1",
        "n3 swp3",
        "n2: the input is cut short",
        "n4: lldpd is not running",
        "n5: lldpctl was not found",
        "n6: ssh could not log in to it",
        'n7: it printed no LLDP table, and ended with "Bus error"',
      ]);
    });
  }

  Deno.test(`${format}: pdsh's lines may be interleaved in any order`, async () => {
    const [{ neighbours }] = (await surveyLldp(tempFile(table(1)))).lldp;
    const names = ["n1", "n10", "w1", "a100-001", "10.0.0.1", "alpha", "n1.example.com"];
    const turns = fc.array(fc.nat(), { minLength: 50, maxLength: 50 });
    const property = fc.asyncProperty(
      fc.subarray(names, { minLength: 2 }),
      turns,
      async (hosts, turns) => {
        const queues = hosts.map((host) => labelled(host, table(1)).split(/(?<=\n)/));
        let text = "";
        for (let at = 0; queues.some(({ length }) => length); at++) {
          const waiting = queues.filter(({ length }) => length);
          text += waiting[turns[at % turns.length] % waiting.length].shift();
        }
        const { lldp, unreadable } = await surveyLldp(tempFile(text));
        deepEqual(
          [lldp.toSorted((a, b) => hosts.indexOf(a.host) - hosts.indexOf(b.host)), unreadable],
          [hosts.map((host) => ({ host, isNamed: true, neighbours })), []],
        );
      },
    );
    await fc.assert(property, { seed: 26, numRuns: 15 });
  });

  Deno.test(`${format}: srun's tasks are named by what hostname printed, or else by number`, async () => {
    const tasks = (...texts) =>
      texts.map((text, at) => labelled(` ${at + 8}`.slice(-2), text)).join("");
    deepEqual(await readText(tasks(table(1), table(2), NO_DAEMON)), [
      "8? swp1",
      "9? swp2",
      "task 10: lldpd is not running",
    ]);
    const text = tasks(`n1\n${table(1)}`, `n1\n${table(1)}`, `n2\n${table(2)}`, NO_DAEMON) +
      "srun: error: n3: task 11: Exited with exit code 1\n";
    deepEqual(await readText(text), ["n1 swp1", "n2 swp2", "n3: lldpd is not running"]);
  });

  Deno.test(`${format}: a host's own name is taken from the commands beside its table`, async () => {
    const sosreport = (name, number) => ({
      [`sosreport-${name}-2026-03-01-abcdefg/sos_commands/lldp/lldpctl_-f_${format}`]: table(
        number,
      ),
      [`sosreport-${name}-2026-03-01-abcdefg/sos_commands/kernel/uname_-a`]: uname(`${name}.lab`),
    });
    const folder = folderOf({
      ...sosreport("n1", 1),
      ...sosreport("n2", 2),
      "ticket.txt": uname("n3") + table(3) + CUSTOMER_FILES.IBSTAT,
    });
    for (const path of [folder, await tarOf(folder)]) {
      deepEqual(await read(path), ["n1.lab swp1", "n2.lab swp2", "n3 swp3"]);
    }
  });

  Deno.test(`${format}: headings and prompts tell the hosts of one file apart`, async () => {
    const expected = ["n1? swp1", "n2? swp2"];
    deepEqual(await readText(`=== n1 ===\n${table(1)}=== n2 ===\n${table(2)}`), expected);
    deepEqual(await readText(`==> n1.lldp <==\n${table(1)}==> n2.lldp <==\n${table(2)}`), expected);
    const prompt = (host) => `root@${host}:~# lldpctl\n`;
    deepEqual(await readText(prompt("n1") + table(1) + prompt("n2") + table(2)), expected);
    deepEqual(await read(folderOf({ n1: result(table(1)), n2: result(table(2)) })), expected);
  });

  Deno.test(`${format}: under Ansible, a host may have heard nobody`, async () => {
    const text = LAUNCHERS.ansible("n1", table(1)) +
      LAUNCHERS.ansible("n2", lldpFile(`none.${format}`)) +
      "n3 | FAILED | rc=1 >>\n\n" +
      `n4 | UNREACHABLE!: Failed to connect to the host via ssh: ${NO_ROUTE}` +
      `n5 | FAILED! => {"msg": "[Errno 2] No such file or directory: b'lldpctl'","rc": 2,"stdout": ""}\n`;
    deepEqual(await readText(text), [
      "n1 swp1",
      "n2 none",
      "n3: it printed no LLDP table",
      "n4: ssh could not log in to it",
      "n5: lldpctl was not found",
    ]);
  });

  Deno.test(`${format}: errors after clush's last heading do not take that host's table`, async () => {
    const text = LAUNCHERS["clush -b"]("n[1-2] (2)", table(1)) + labelled("n3", NOT_FOUND) +
      "clush: n[3-4] (2): exited with exit code 127\npdsh@login: n5: ssh exited with exit code 255\n";
    deepEqual(await readText(text), [
      "n1 swp1",
      "n2 swp1",
      "n3: lldpctl was not found",
      'n4: the command ended with "exited with exit code 127"',
      'n5: the command ended with "ssh exited with exit code 255"',
    ]);
  });
}

Deno.test("keyvalue has no end, so it is not believed after a timeout or in a damaged file", async () => {
  const text = labelled("n1", lldpFile("one.keyvalue"));
  deepEqual(await readText(`${text}pdsh@login: n1: command timeout\n`), [
    'n1: the command ended with "command timeout"',
  ]);
  const [only, another] = await read(tempFile(gzipSync(text).subarray(0, -8), "n1.gz"));
  match(only, /^n1.gz: the gzip data is cut short/);
  equal(another, undefined);
});

Deno.test("a failure of ssh beside another command's output is not LLDP's", async () => {
  deepEqual(await readText(labelled("n1", CUSTOMER_FILES.QUERY) + labelled("n6", NO_ROUTE)), []);
});

cliTest("check and fleet say that lldpctl's output is for topo network", async (topo) => {
  for (const [command, format] of [["check --from", "json"], ["fleet", "plain"]]) {
    const { stdout, stderr } = await topo(`${command} ${tempFile(lldpFile(`one.${format}`))}`);
    match(stdout + stderr, /this is lldpctl's output; run `topo network`/);
  }
  match(await topo.text("--help"), /lldpctl/);
});
