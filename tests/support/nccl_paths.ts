/**
 * A program: has NCCL's own library load a topology file and log its paths, without a GPU.
 * Arguments: the library, the file as exported, the same with its GPUs and NICs, and their bus ids.
 */
const [library, exported, filled, ...busIds] = Deno.args;

const listing = new Deno.Command("nm", { args: ["--defined-only", library] }).outputSync().stdout;
const symbols = new TextDecoder().decode(listing);
const offsetOf = (name) => BigInt(`0x${new RegExp(`^(\\w+) . ${name}$`, "m").exec(symbols)[1]}`);
const { ncclGetVersion } = Deno.dlopen(library, { ncclGetVersion: { type: "pointer" } }).symbols;
const base = Deno.UnsafePointer.value(ncclGetVersion) - offsetOf("ncclGetVersion");

/** Calls one of NCCL's internal `ncclTopo` functions. A number is passed as it is. */
function call(name, ...args) {
  const address = Deno.UnsafePointer.create(base + offsetOf(`_Z\\d+ncclTopo${name}P\\w+`));
  const parameters = args.map((it) => typeof it === "bigint" ? "u64" : "buffer");
  if (new Deno.UnsafeFnPointer(address, { parameters, result: "i32" }).call(...args) !== 0) {
    console.log(`NCCL refuses the file in ${name}`);
    Deno.exit(1);
  }
}

const cString = (text) => new TextEncoder().encode(`${text}\0`);

function load(path) {
  const xml = new Int32Array(256 * 16384);
  xml[1] = 256; // maxNodes
  call("GetXmlFromFile", cString(path), xml, 1n);
  return xml;
}

load(exported);
const [xml, out] = [load(filled), new BigUint64Array(1)];
for (const busId of busIds) {
  call("GetPciNode", xml, cString(busId), out);
  call("GetXmlFromSys", out[0], xml);
}
call("GetSystemFromXml", xml, out, 0n);
call("ComputePaths", out[0], 0n);
call("Print", out[0]);
