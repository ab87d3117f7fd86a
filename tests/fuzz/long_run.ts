/** `deno task fuzz [COUNT [FIRST_SEED]]`. Saves one input for each kind of fault, and the slow ones. */
import { fuzzOnce, loadTargets } from "./fuzz.ts";

const SLOW_MILLISECONDS = 2000;

const [count = 1_000_000, first = 0] = Deno.args.map(Number);
const targets = await loadTargets();
const kinds = new Set();
let [accepted, slowest] = [0, 0];
for (let seed = first; seed < first + count; seed++) {
  const started = performance.now();
  const { input, isAccepted, fault } = fuzzOnce(targets, seed);
  const took = performance.now() - started;
  [accepted, slowest] = [accepted + (isAccepted ? 1 : 0), Math.max(slowest, took)];
  const kind = fault?.stack.split("\n", 3).join("\n") ??
    (took > SLOW_MILLISECONDS ? `slow: ${Math.round(took)} ms` : null);
  if (kind && !kinds.has(kind.replace(/\d+|".*"/g, ""))) {
    kinds.add(kind.replace(/\d+|".*"/g, ""));
    const path = Deno.makeTempFileSync({ prefix: `topo-fuzz-${seed}-` });
    Deno.writeTextFileSync(path, input);
    console.log(`seed ${seed}, saved as ${path}\n${kind}`);
  }
  if ((seed - first + 1) % 50_000 === 0) console.log(`${seed - first + 1} inputs`);
}
console.log(
  `${count} inputs, ${accepted} accepted, ${kinds.size} kinds of fault, the slowest ${
    Math.round(slowest)
  } ms`,
);
Deno.exit(kinds.size > 0 ? 1 : 0);
