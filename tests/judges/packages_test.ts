/** What is shipped beside the binary, judged by the programs that take it. */
import { basename } from "node:path";
import { memoize } from "../../lib/base/lists.ts";
import { COMMANDS } from "../../lib/cli/table.ts";
import { buildPackages } from "../../scripts/build/packages.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import {
  BINARY,
  cliTest,
  output,
  ROOT,
  run,
  tempDir,
  tempFile,
  testWith,
} from "../support/harness.ts";
import { hgx, saved } from "../support/machines.ts";

const NEEDS = ["TOPO_BINARY", "root", "dpkg", "rpm", "rpmbuild"];

/** Each package, installed by its own tool into an empty root. */
const install = memoize(async () => {
  const [rpm, deb] = buildPackages(Deno.build.arch, BINARY, tempDir());
  const roots = { deb: tempDir(), rpm: tempDir() };
  await output(["dpkg", `--root=${roots.deb}`, "--log=/dev/null", "--force-depends", "-i", deb]);
  await output(["rpm", "--root", roots.rpm, "--nodeps", "-i", rpm]);
  return roots;
});

const kernel = async () => (await output(["uname", "-r"])).trim();

testWith(
  NEEDS,
  "dpkg and rpm install the same files, and the binary reports this machine",
  async () => {
    const { deb, rpm } = await install();
    await output(["diff", "-r", `${deb}/usr`, `${rpm}/usr`]);
    await output(["rpm", "--root", rpm, "--nodeps", "--verify", "topo"]);
    for (const root of [deb, rpm]) {
      equal(
        JSON.parse(await output([`${root}/usr/bin/topo`, "--json"])).host.kernel,
        await kernel(),
      );
    }
    const completions = `${deb}/usr/share/bash-completion/completions/topo`;
    match(await output(["bash", "-c", `. ${completions}; complete -p topo`]), /_topo topo/);
  },
);

testWith(
  [...NEEDS, "mandoc"],
  "the manual page is clean roff, and has every command and option",
  async () => {
    const page = `${(await install()).deb}/usr/share/man/man1/topo.1.gz`;
    equal(await output(["mandoc", "-Tlint", "-Wwarning", page]), "");
    const text = (await output(["mandoc", "-Tascii", page])).replace(/.[\b]/g, "");
    const words = COMMANDS.flatMap((
      { name, options },
    ) => [name, ...options.map((it) => `--${it.name}`)]);
    deepEqual(words.filter((word) => !text.includes(word)), []);
  },
);

testWith(
  [...NEEDS, "systemd-analyze", "bwrap"],
  "systemd accepts the timer, which is not enabled",
  async () => {
    const { deb } = await install();
    const units = ["service", "timer"].map((it) =>
      `${deb}/usr/lib/systemd/system/topo-metrics.${it}`
    );
    // systemd looks for the program where the unit names it.
    const verify = (program) =>
      run([
        ..."bwrap --dev-bind / / --ro-bind /usr/bin /mnt --tmpfs /usr/bin".split(" "),
        ...["mkdir", "systemd-analyze"].flatMap((
          it,
        ) => ["--symlink", `/mnt/${it}`, `/usr/bin/${it}`]),
        ..."--symlink".split(" "),
        program,
        "/usr/bin/topo",
        ..."systemd-analyze verify --man=no".split(" "),
        ...units,
      ]);
    const { code, stderr } = await verify(`${deb}/usr/bin/topo`);
    deepEqual([code, stderr], [0, ""]);
    match((await verify("/nowhere")).stderr, /not executable/);
    const state = await run(["systemctl", `--root=${deb}`, "is-enabled", "topo-metrics.timer"]);
    equal(state.stdout, "disabled\n");
  },
);

testWith(
  ["root", "dpkg", "rpm", "rpmbuild"],
  "the packages make /etc/topo and ship the monitors' files, and an upgrade keeps the site's own",
  async () => {
    const [old, current] = ["0.0.1", "0.0.2"].map((version) =>
      buildPackages(Deno.build.arch, tempFile(version), tempDir(), version)
    );
    const installers = [
      (root) => ["rpm", "--root", root, "--nodeps", "-U"],
      (root) => ["dpkg", `--root=${root}`, "--log=/dev/null", "--force-depends", "-i"],
    ];
    const own = { "etc/topo/policy.toml": "[[nodes]]\n", "etc/default/topo": "TOPO_OPTIONS=\n" };
    for (const [at, installer] of installers.entries()) {
      const root = tempDir();
      const read = (path) => Deno.readTextFileSync(`${root}/${path}`);
      await output([...installer(root), old[at]]);
      Deno.mkdirSync(`${root}/etc/default`);
      for (const path in own) Deno.writeTextFileSync(`${root}/${path}`, own[path]);
      await output([...installer(root), current[at]]);
      equal(read("usr/bin/topo"), "0.0.2");
      for (const path in own) equal(read(path), own[path]);
      for (const file of ["scripts/alerts.yml", "deploy/npd-patch.yaml", "deploy/npd-topo.sh"]) {
        equal(read(`usr/share/topo/${basename(file)}`), Deno.readTextFileSync(`${ROOT}/${file}`));
      }
    }
  },
);

cliTest("the prolog fails for a fault of any GPU, whatever numbers Slurm gives", async (topo) => {
  const prolog = async (gpus, options) => {
    const env = {
      TOPO: `${topo.folder()}/topo`,
      TOPO_OPTIONS: options,
      SCONTROL: "true",
      SLURM_JOB_GPUS: gpus,
    };
    return (await run([`${ROOT}/scripts/slurm_prolog.sh`], { env })).code;
  };
  const faults = "--demo hgx-h100-faults";
  const blind = `--from ${await saved(hgx((it) => it.nvmlStatus = null))}`;
  // With MIG, Slurm counts more GPUs than the node has.
  const jobs = [["", faults], ["0", blind], ["55", "--demo hgx-h100"], ["0", faults]];
  deepEqual(await Promise.all(jobs.map((job) => prolog(...job))), [0, 0, 0, 1]);
});
