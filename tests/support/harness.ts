/** Running `topo` and other programs, and skipping a test when what it needs is missing. */
import { equal } from "./assert.ts";
import { exists, ROOT } from "../../scripts/build/tools.ts";

export { exists, ROOT };

function pathIn(variable) {
  const path = Deno.env.get(variable);
  if (path && !exists(path)) throw new Error(`${variable} names ${path}, which does not exist`);
  return path && Deno.realPathSync(path);
}

export const [CORPUS, BINARY] = [pathIn("TOPO_CORPUS"), pathIn("TOPO_BINARY")];
const BUNDLE = pathIn("TOPO_BUNDLE");
export const [CUDA, UCX] = [`${ROOT}/.tools/cuda`, `${ROOT}/.tools/ucx`];

const PATH = `${Deno.env.get("PATH")}:/usr/sbin:/sbin`;
const scratch = Deno.makeTempDirSync({ prefix: "topo-test-" });
Deno.chmodSync(scratch, 0o755);
addEventListener("unload", () => Deno.removeSync(scratch, { recursive: true }));

export function tempDir() {
  const folder = Deno.makeTempDirSync({ dir: scratch });
  Deno.chmodSync(folder, 0o755);
  return folder;
}

export function tempFile(content, name = "input") {
  const path = `${tempDir()}/${name}`;
  Deno.writeFileSync(
    path,
    typeof content === "string" ? new TextEncoder().encode(content) : content,
  );
  return path;
}

/** Only what finds programs and Deno's cache is inherited. */
export function start(argv, { env = {}, cwd = scratch, stdin = "null" } = {}) {
  const inherited = Object.entries(Deno.env.toObject()).filter(([name]) =>
    /^(HOME|DENO_|XDG_CACHE|NPM_CONFIG)/.test(name)
  );
  return new Deno.Command(argv[0], {
    args: argv.slice(1).map(String),
    cwd,
    clearEnv: true,
    env: { ...Object.fromEntries(inherited), PATH, LC_ALL: "C.UTF-8", ...env },
    stdin,
    stdout: "piped",
    stderr: "piped",
  }).spawn();
}

export async function run(argv, { input, ...options } = {}) {
  const child = start(argv, { ...options, stdin: input === undefined ? "null" : "piped" });
  const fed = input === undefined
    ? null
    : new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const [{ code, signal, stdout, stderr }] = await Promise.all([child.output(), fed]);
  const text = (bytes) => new TextDecoder().decode(bytes);
  return { code, signal, stdout: text(stdout), stderr: text(stderr) };
}

/** The stdout of a program that has to succeed. */
export async function output(argv, options) {
  const { code, stdout, stderr } = await run(argv, options);
  equal(code, 0, `${argv.join(" ")}\n${stdout.slice(-2000)}\n${stderr.slice(-2000)}`);
  return stdout;
}

/** Takes a line of words, or a list where a word has a space in it. */
function topoAs(argv) {
  const words = (args) => typeof args === "string" ? args.split(" ").filter(Boolean) : args;
  const topo = (args, options) => run([...argv, ...words(args)], options);
  topo.argv = argv;
  topo.text = (args, options) => output([...argv, ...words(args)], options);
  topo.json = async (args, options) =>
    JSON.parse((await topo(["--json", ...words(args)], options)).stdout);
  /** A folder with a `topo` in it, for PATH. */
  topo.folder = () => {
    const path = tempFile(`#!/bin/sh\nexec '${argv.join("' '")}' "$@"\n`, "topo");
    Deno.chmodSync(path, 0o755);
    return path.slice(0, -"/topo".length);
  };
  topo.env = () => ({ PATH: `${topo.folder()}:${PATH}` });
  return topo;
}

const source = topoAs([
  Deno.execPath(),
  "run",
  "-A",
  "--quiet",
  "--config",
  `${ROOT}/deno.json`,
  `${ROOT}/main.ts`,
]);
const binary = BINARY && topoAs([BINARY]);
const bundle = BUNDLE && topoAs([BUNDLE]);

function has(need) {
  const special = {
    TOPO_CORPUS: CORPUS,
    TOPO_BINARY: BINARY,
    root: Deno.uid() === 0,
  };
  if (need.startsWith(".tools/")) return exists(`${ROOT}/${need}`);
  return need in special
    ? special[need]
    : PATH.split(":").some((folder) => exists(`${folder}/${need}`));
}

/** A test that is skipped, under a name that says why, when a program or the corpus is missing. */
export function testWith(needs, name, body, topo = binary || source) {
  const missing = needs.filter((need) => !has(need));
  const title = missing.length > 0 ? `${name} (skipped: needs ${missing.join(", ")})` : name;
  Deno.test({ name: title, ignore: missing.length > 0, fn: () => body(topo) });
}

/** A black-box test. It runs against the source and against TOPO_BINARY and TOPO_BUNDLE, if set. */
export function cliTest(name, body, needs = []) {
  testWith(needs, name, body, source);
  if (binary) testWith(needs, `${name} [binary]`, body, binary);
  if (bundle) testWith(needs, `${name} [bundle]`, body, bundle);
}

export function corpusFiles(folder, pattern = /./) {
  return [...Deno.readDirSync(`${CORPUS}/${folder}`)].map(({ name }) => name)
    .filter((name) => pattern.test(name)).sort().map((name) => `${CORPUS}/${folder}/${name}`);
}

export async function unpack(archive) {
  const folder = tempDir();
  await output(["tar", "-xf", archive, "-C", folder]);
  return folder;
}
