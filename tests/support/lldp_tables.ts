/** LLDP tables, read as `topo network` reads them. */
import { dirname } from "node:path";
import { surveyNodes } from "../../lib/cli/survey.ts";
import { tempDir } from "./harness.ts";

/** `files` has a text for each path below the folder. */
export function folderOf(files) {
  const folder = tempDir();
  for (const [path, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
    Deno.writeTextFileSync(`${folder}/${path}`, text);
  }
  return folder;
}

export const surveyLldp = (...paths) => surveyNodes(paths, { attachments: true });
