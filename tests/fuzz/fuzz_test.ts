import { range } from "../../lib/base/lists.ts";
import { deepEqual, ok } from "../support/assert.ts";
import { fuzzOnce, loadTargets } from "./fuzz.ts";

Deno.test("5,000 damaged inputs each give an answer or a clear refusal", async () => {
  const targets = await loadTargets();
  const results = range(5000).map((seed) => ({ seed, ...fuzzOnce(targets, seed), input: null }));
  deepEqual(
    results.filter(({ fault }) => fault).map(({ seed, fault }) => `${seed}: ${fault.stack}`),
    [],
  );
  const accepted = results.filter(({ isAccepted }) => isAccepted).length;
  ok(accepted > 1000 && accepted < 4000, `${accepted} were accepted`);
});
