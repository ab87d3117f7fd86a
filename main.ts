import { main } from "./lib/cli/main.ts";

// A binary holds only one entry point, so its threads start here too.
if ("postMessage" in self) (await import("./lib/cli/survey_worker.ts")).serve(self as never);
// This does not wait for a probe process that is stuck in the driver.
else Deno.exit(await main(Deno.args));
