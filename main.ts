import { main } from "./lib/cli/main.ts";

// This does not wait for a probe process that is stuck in the driver.
Deno.exit(await main(Deno.args));
