/** Which parts of the inputs describe the same machine. */
import { REDACTED_HOST } from "../../lib/facts/host.ts";
import { groupByHost } from "../../lib/input/hosts.ts";
import { UNKNOWN_SENDER } from "../../lib/input/section.ts";
import { deepEqual } from "../support/assert.ts";

/** `ownName` and `uuid` are what the output itself says. The other fields are its sender's. */
const part = (name, { ownName, uuid, ...sender } = {}) => ({
  name,
  rank: 1,
  sender: { ...UNKNOWN_SENDER, ...sender },
  facts: [{ host: { name: ownName }, functions: [{ gpu: { uuid } }] }],
});
const groups = (...parts) =>
  groupByHost(parts).map(({ host, parts }) => `${host}: ${parts.map(({ name }) => name)}`);

Deno.test("pdsh's label outranks a host's own name, which outranks srun's task number", () => {
  deepEqual(groups(part("a", { host: "n1", ownName: "localhost" })), ["n1: a"]);
  deepEqual(
    groups(part("a", { host: "0", ownName: "n1" }), part("b", { host: "1", ownName: "n1" })),
    ["n1: a,b"],
  );
});

Deno.test("redacted names do not make two hosts one", () => {
  const redacted = (name, tag) => part(name, { tag, ownName: REDACTED_HOST });
  deepEqual(groups(redacted("a", "n1"), redacted("b", "n2")), ["n1: a", "n2: b"]);
});

Deno.test("two files are of one host when they have a GPU in common", () => {
  const first = part("a", { tag: "before", uuid: "GPU-1" });
  deepEqual(groups(first, part("b", { tag: "after", uuid: "GPU-1" })), ["null: a,b"]);
  deepEqual(groups(first, part("b", { tag: "after", uuid: "GPU-2" })), ["before: a", "after: b"]);
});

Deno.test("a part that names no host goes with every host", () => {
  deepEqual(groups(part("a", { host: "n1" }), part("b", { host: "n2" }), part("c")), [
    "n1: a,c",
    "n2: b,c",
  ]);
});

Deno.test("a host is the same with its domain and in capitals", () => {
  deepEqual(groups(part("a", { host: "n1" }), part("b", { host: "N1.example.com" })), [
    "N1.example.com: a,b",
  ]);
});
