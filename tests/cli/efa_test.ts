/** NCCL_IB_HCA does not name EFA devices, and UCX_NET_DEVICES does. */
import { deepEqual, equal, match } from "../support/assert.ts";
import { CORPUS, testWith } from "../support/harness.ts";
import { PASTES } from "../support/samples.ts";

const nicVariables = ({ env }) => Object.keys(env).filter((name) => /^(NCCL|UCX)_/.test(name));

testWith(["TOPO_CORPUS"], "on a real EFA node, only UCX gets a list of NICs", async (topo) => {
  const from = `--from ${CORPUS}/hwloc-xml/aws-p4d.24xl.xml`;
  const { stdout, stderr } = await topo(`export env ${from}`);
  match(stdout, /^export UCX_NET_DEVICES=rdmap16s27:1(,rdmap\d+s27:1){3}\n$/);
  match(stderr, /aws-ofi-nccl/);
  for (const command of [`pick -n 2 ${from}`, `pin --gpu 0 --dry-run ${from} -- true`]) {
    deepEqual(nicVariables(await topo.json(command)), ["UCX_NET_DEVICES"]);
  }
});

testWith([], "without PCI ids, an EFA device is known by its name", async (topo) => {
  const paste = `${PASTES.SMI_TOPO}\n$ ibdev2netdev\nmlx5_3 port 1 ==> eth0 (Up)\n`;
  const exported = (name) =>
    topo.text("export env --from -", { input: paste.replaceAll("mlx5_3", name) });
  match(await exported("mlx5_3"), /NCCL_IB_HCA/);
  equal(await exported("rdmap16s27"), "export UCX_NET_DEVICES=rdmap16s27:1\n");
});
