/** `deno task compile`: writes dist/topo for this machine. */
import { messageOf } from "../lib/base/errors.ts";
import { buildBinary } from "./build/binary.ts";
import { ROOT } from "./build/tools.ts";

try {
  const route = await buildBinary(Deno.build.arch, `${ROOT}/dist/topo`);
  console.log(`Built dist/topo by ${route}, and ran it.`);
} catch (error) {
  console.error(`dist/topo was not built: ${messageOf(error)}`);
  Deno.exit(1);
}
