/** Finds and parses an XML element within other text. */
import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { cutShort, InputError, LineError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { lastLine } from "../text.ts";

export type { XmlElement };

/** Parses the element named `root`, and ignores the text around it. */
export function parseXmlRoot(lines: readonly string[], root: string): XmlElement {
  const text = blankComments(lines.join("\n"));
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  const opening = new RegExp(`<${root}[\\s>]`);
  const start = text.search(opening);
  if (start < 0) throw cutShort(lastLine(lines), "a comment is never closed");

  const end = endOfElement(text, start);
  if (end === null) throw cutShort(lastLine(lines), `<${root}> is never closed`);
  try {
    const element = parseXml(text.slice(start, end), { ignoreUndefinedEntities: true }).root;
    if (element) return element;
    throw new LineError(lineAt(start), `<${root}> is not an element`);
  } catch (error) {
    // A character reference beyond Unicode gets past the parser's own checks.
    if (error instanceof RangeError) throw new InputError(`not valid XML: ${error.message}`);
    if (!(error instanceof XmlError)) throw error;
    const problem = error.message.split(" (line ")[0]?.slice(0, 200);
    throw new LineError(lineAt(start) + error.line - 1, `not valid XML: ${problem}`);
  }
}

/** Vendors' comments hold `--`, which NCCL allows and XML does not. Line breaks are kept. */
function blankComments(text: string): string {
  return text.replace(/<!--[^]*?(?:-->|$)/g, (comment) => comment.replace(/[^\n]+/g, ""));
}

/** Where the element at `start` ends. Depth and size are refused here, before the parser recurses. */
function endOfElement(text: string, start: number): number | null {
  const tags = /<(\/?)[^<>"']*(?:(?:"[^"<]*"|'[^'<]*')[^<>"']*){0,256}(>?)/g;
  tags.lastIndex = start;
  let [depth, elements] = [0, 0];
  for (let tag; (tag = tags.exec(text));) {
    const [markup, slash, closingBracket] = tag;
    if (!slash) {
      enforce("XML elements", ++elements);
      if (!markup.endsWith("/>") && !/^<[?!]/.test(markup)) enforce("levels of nesting", ++depth);
    } else if (closingBracket) depth--;
    if (depth === 0) return tags.lastIndex;
  }
  return null;
}

export function childrenOf(element: XmlElement, name?: string): XmlElement[] {
  return element.children.filter((child): child is XmlElement =>
    child instanceof XmlElement && (name === undefined || child.name === name)
  );
}
