import { deepEqual, ok } from "../support/assert.ts";
import { dirname, join, relative } from "node:path";
import { ROOT } from "../support/harness.ts";

const MAY_IMPORT = {
  "main.ts": ["cli"],
  ffi: [],
  base: [],
  catalog: ["base"],
  schema: ["base"],
  snapshot: ["base", "schema"],
  capture: ["base", "snapshot", "ffi"],
  model: ["base", "catalog"],
  decode: ["base", "catalog", "schema", "snapshot", "model"],
  analysis: ["base", "catalog", "model"],
  report: ["base", "catalog", "schema", "model", "analysis"],
  cli: [
    "base",
    "catalog",
    "schema",
    "snapshot",
    "capture",
    "model",
    "decode",
    "analysis",
    "report",
    "fixtures",
  ],
};

const filesIn = (folder) =>
  [...Deno.readDirSync(join(ROOT, folder))].flatMap(({ name, isDirectory }) =>
    isDirectory ? filesIn(`${folder}/${name}`) : [`${folder}/${name}`]
  );
const layerOf = (file) => file.replace(/^lib\//, "").split("/")[0];
const SOURCES = ["main.ts", ...filesIn("ffi"), ...filesIn("lib")].map((file) => ({
  file,
  code: Deno.readTextFileSync(join(ROOT, file)).replace(/\/\*[^]*?\*\/|^\s*\/\/.*/gm, ""),
}));

Deno.test("imports go one way, from the command line down", () => {
  const imports = SOURCES.flatMap(({ file, code }) =>
    [...code.matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
      .map(([, target]) => [file, relative(ROOT, join(ROOT, dirname(file), target))])
  );
  ok(imports.length > 500);
  deepEqual(
    imports.filter(([file, target]) =>
      ![layerOf(file), ...MAY_IMPORT[layerOf(file)]].includes(layerOf(target))
    ),
    [],
  );
});

Deno.test("only ffi, capture and cli touch the system, the console or the clock", () => {
  const impure = SOURCES.filter(({ code }) =>
    /\b(Deno|console|performance)\.|\bDate\b|Math\.random/.test(code)
  );
  deepEqual([...new Set(impure.map(({ file }) => layerOf(file)))].sort(), [
    "capture",
    "cli",
    "ffi",
    "main.ts",
  ]);
});
