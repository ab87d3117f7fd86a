import { equal, match } from "../support/assert.ts";
import { output, ROOT, tempDir, testWith } from "../support/harness.ts";

testWith(
  ["bwrap"],
  "the health check finds scontrol beside a slurmd under another prefix",
  async (topo) => {
    const prefix = `${tempDir()}/slurm 25`;
    for (const name of ["bin", "sbin"]) Deno.mkdirSync(`${prefix}/${name}`, { recursive: true });
    // The script looks only at the path of its parent, so a shell can stand in for slurmd.
    Deno.copyFileSync("/bin/sh", `${prefix}/sbin/slurmd`);
    Deno.writeTextFileSync(`${prefix}/bin/scontrol`, '#!/bin/sh\necho "$*" >>"$0.log"\n', {
      mode: 0o755,
    });
    const installed = (await output(["sh", "-c", "which -a scontrol || true"])).match(/.+/g) ?? [];
    const hidden = installed.flatMap((it) => ["--ro-bind", "/dev/null", Deno.realPathSync(it)]);
    const env = {
      SLURMD_NODENAME: "n1",
      TOPO: `${topo.folder()}/topo`,
      TOPO_OPTIONS: "--demo hgx-h100-faults",
      TOPO_HISTORY_DIR: tempDir(),
    };
    const said = await output([
      ..."bwrap --dev-bind / / --tmpfs /etc/default --unshare-net".split(" "),
      ...hidden,
      `${prefix}/sbin/slurmd`,
      "-c",
      `env -u PATH ${ROOT}/scripts/slurm_health_check.sh 2>&1; true`,
    ], { env });
    equal(said, "");
    match(
      Deno.readTextFileSync(`${prefix}/bin/scontrol.log`),
      /^update NodeName=n1 State=drain Reason=topo: gpu-memory: GPU3/m,
    );
  },
);
