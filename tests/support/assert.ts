/** The strict assertions. In Deno, the named exports of `node:assert/strict` are the loose ones. */
export {
  deepStrictEqual as deepEqual,
  doesNotMatch,
  match,
  notStrictEqual as notEqual,
  ok,
  strictEqual as equal,
  throws,
} from "node:assert";
