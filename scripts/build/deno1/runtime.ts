/**
 * The runtime for a build that cannot download Deno's own. 1.41 is the last Deno on conda-forge
 * whose ordinary executable can serve as one, and it takes a few edits to be fit for a node.
 */
import { type Architecture, exists, ROOT, run, sha256 } from "../tools.ts";

export const OFFLINE_DENO = "1.41.0";

/** The offsets below hold for this one file. `readelf -d` and `objdump -d` show what is there. */
const BUILD = {
  name: "hfc7925d_0",
  sha256: "224e4304eca6c9104c3044dfd08d0ad11e47df6a3cfe2fc2fecac76d0116a009",
};

const EDITS: readonly { readonly at: number; readonly bytes: readonly number[] }[] = [
  // DT_RPATH is $ORIGIN/../lib, so root's /tmp/x/topo would load anyone's /tmp/lib/libc.so.6.
  // Its tag becomes DT_DEBUG, which the real one further down overrides.
  { at: 0x5ec3b50, bytes: [0x15] },
  // Caches::node_analysis_db opens a database below HOME for writing, and panics when there is no
  // home. This jumps to its own branch for "no path", which keeps the database in memory.
  { at: 0x81d45f, bytes: [0xeb, 0x37] },
  // NpmCacheDir::new makes a folder in /tmp unless it exists. Its `jne` past that becomes `jmp`.
  { at: 0x8dac66, bytes: [0xeb] },
  // The same function panics when TMPDIR is empty, relative or not UTF-8. Nothing is written there,
  // so std::env::temp_dir jumps to its own branch for "not set".
  { at: 0x1eaf6a2, bytes: [0xeb, 0x1e] },
  // std::env::Args::next panics on an argument that is not UTF-8. Its `je` past that becomes `jmp`.
  // The runtime only copies the arguments to V8, which puts U+FFFD for such bytes, as Deno 2 does.
  { at: 0x1eafc34, bytes: [0xeb] },
  // The runtime panics when its working folder has been deleted. Where std::env::current_dir would
  // return the error, it writes "/" to its buffer and jumps to its branch for success. The process
  // stays where it is, and the kernel still resolves relative paths from there.
  { at: 0x1eae7c6, bytes: [0x66, 0x41, 0xc7, 0x06, 0x2f, 0x00, 0xe9, 0xf8, 0xfe, 0xff, 0xff] },
  // The panic hook and exit_with_message exit 1, which from topo means that the node has failed.
  // Both get 70, the exit code of a bug: `push $70` in the one, and `mov $70, %bl` in the other.
  { at: 0x9d6605, bytes: [70] },
  { at: 0x9d6639, bytes: [0xb3, 70] },
];

/** Writes the runtime to `path`, and returns the Deno that can compile for it. */
export function writeOfflineRuntime(architecture: Architecture, path: string): string {
  if (architecture !== "x86_64" || Deno.build.arch !== "x86_64") {
    throw new Error(
      "Deno's runtime cannot be downloaded, and the offline route is for x86-64 only",
    );
  }
  const deno = install();
  const executable = Deno.readFileSync(deno);
  if (sha256(executable) !== BUILD.sha256) {
    throw new Error(`${deno} has the wrong checksum; remove it to have it fetched again`);
  }
  for (const { at, bytes } of EDITS) executable.set(bytes, at);
  Deno.writeFileSync(path, executable);
  run("strip", [path]);
  return deno;
}

function install(): string {
  const prefix = `${ROOT}/.tools/deno-${OFFLINE_DENO}`;
  if (!exists(`${prefix}/bin/deno`)) {
    if (exists(prefix)) Deno.removeSync(prefix, { recursive: true });
    const source = [
      "--override-channels",
      "-c",
      "conda-forge",
      `deno=${OFFLINE_DENO}=${BUILD.name}`,
    ];
    run("micromamba", ["create", "-y", "--no-deps", "-p", prefix, ...source]);
  }
  return `${prefix}/bin/deno`;
}
