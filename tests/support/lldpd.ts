/** The real lldpd on hosts and switches that are network namespaces, which end with the script. */
import { unique } from "../../lib/base/lists.ts";
import { output, ROOT, tempDir } from "./harness.ts";

export const LLDPD = ["root", "bwrap", "ip", "unshare", ".tools/lldpd"];

export const LLDP_FORMATS = ["plain", "json", "json0", "keyvalue"];

const TOOLS = `${ROOT}/.tools/lldpd/usr`;

const ISOLATION = [
  "--dev-bind / / --tmpfs /run --unshare-net --unshare-pid --die-with-parent --proc /proc",
  "--ro-bind passwd /etc/passwd --ro-bind group /etc/group",
].join(" ").split(" ");

const FILES = {
  passwd: "root:x:0:0::/:/bin/false\n_lldpd:x:64999:64999::/run/lldpd:/bin/false\n",
  group: "root:x:0:\n_lldpd:x:64999:\n",
  "host.conf": "configure lldp tx-interval 1\nconfigure lldp tx-hold 100\n",
  "switch.conf": "configure lldp tx-interval 1\nconfigure lldp tx-hold 100\n" +
    "configure lldp portidsubtype ifname\nconfigure system capabilities enabled bridge,router\n",
};

/** `cable` takes a host, its interface, a switch and its port. `save` takes a host and its number of cables. */
const FUNCTIONS = `mkdir /run/lldpd
cable() {
  ip -n "$1" link add name "$2" type veth peer name "$4" netns "$3"
  ip -n "$1" link set dev "$2" up
  ip -n "$3" link set dev "$4" up
}
start() {
  ip netns exec "$1" unshare --uts sh -c 'hostname "$0"; exec "$@"' "$1" "$TOOLS/sbin/lldpd" -dd -k \
    -S "Test $2 OS 1.0" -u "/run/$1.sock" -p "/run/$1.pid" -L "$TOOLS/sbin/lldpcli" \
    -O "$PWD/$2.conf" 2>"$1.log" &
}
show() { "$TOOLS/sbin/lldpctl" -u "/run/$1.sock" -f "$2"; }
heard() { [ "$(show "$1" keyvalue 2>/dev/null | grep -c '\\.via=')" -ge "$2" ]; }
save() {
  for _ in $(seq 300); do heard "$@" && break; sleep 0.1; done
  heard "$@" || { echo "$1 has not heard $2 neighbours"; cat "$1.log"; exit 1; }
  for format in ${LLDP_FORMATS.join(" ")}; do show "$1" $format >"$1.$format"; done
}`;

/**
 * Gives what lldpctl prints on each host, in each format. A cable is `{ host, interface, switch, port }`.
 * Its `interface` and `port` have to be names that Linux allows, such as `eth0` and `swp1`.
 */
export async function runLldpd(cables) {
  const folder = tempDir();
  for (const [name, text] of Object.entries(FILES)) {
    Deno.writeTextFileSync(`${folder}/${name}`, text);
  }
  const hosts = unique(cables.map(({ host }) => host));
  const machines = unique([...hosts, ...cables.map((it) => it.switch)]);
  const script = [
    FUNCTIONS,
    ...machines.map((name) => `ip netns add '${name}'`),
    ...cables.map((it) => `cable '${it.host}' '${it.interface}' '${it.switch}' '${it.port}'`),
    ...machines.map((name) => `start '${name}' ${hosts.includes(name) ? "host" : "switch"}`),
    ...hosts.map((name) => `save '${name}' ${cables.filter(({ host }) => host === name).length}`),
  ];
  await output(["bwrap", ...ISOLATION, "sh", "-ec", script.join("\n")], {
    cwd: folder,
    env: { TOOLS, LD_LIBRARY_PATH: `${TOOLS}/lib/x86_64-linux-gnu` },
  });
  const outputsOf = (host) =>
    Object.fromEntries(
      LLDP_FORMATS.map((format) => [format, Deno.readTextFileSync(`${folder}/${host}.${format}`)]),
    );
  return Object.fromEntries(hosts.map((host) => [host, outputsOf(host)]));
}
