/** Writes XML in which text from a machine stays text. */
import { printable } from "./printable.ts";

/** Markup that is safe to write as it is. */
export interface Markup {
  readonly xml: string;
}

type Attributes = Readonly<Record<string, string | number | null | undefined>>;

function escape(text: string): string {
  return printable(text).toWellFormed().replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** Attributes that are `null` are left out. Children are indented by spaces, as NCCL needs. */
export function element(
  name: string,
  attributes: Attributes,
  content: string | readonly Markup[] = [],
): Markup {
  const open = name + Object.entries(attributes)
    .map(([key, value]) => (value ?? null) === null ? "" : ` ${key}="${escape(String(value))}"`)
    .join("");
  if (typeof content === "string") return { xml: `<${open}>${escape(content)}</${name}>` };
  if (content.length === 0) return { xml: `<${open}/>` };
  const inside = content.map(({ xml }) => xml).join("\n").replace(/^/gm, "  ");
  return { xml: `<${open}>\n${inside}\n</${name}>` };
}
