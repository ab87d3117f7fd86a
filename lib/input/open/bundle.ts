/** Collects what the files of one archive or folder hold. */
import { DamagedFile, InputError } from "../../base/errors.ts";
import { enforceSize, LimitError, MAX_BUNDLE_BYTES } from "../../base/limits.ts";
import {
  type Contents,
  joinContents,
  NO_CONTENTS,
  NothingWanted,
  unreadablePart,
} from "../contents.ts";
import type { LldpReading } from "../lldp.ts";
import type { Part } from "../part.ts";
import { tagOfFile } from "../tags.ts";
import { NotText } from "../text.ts";
import type { Request, TextFile } from "./read_text.ts";
import { sosCommandAt } from "./sosreport.ts";

export class Bundle {
  /**
   * The request to use for each file. It counts the file's bytes towards the bundle's size limit.
   */
  readonly request: Request;
  readonly #container: TextFile;
  readonly #contents: Contents[] = [];
  readonly #skipped: { file: TextFile; reason: string }[] = [];
  #bytes = 0;

  constructor(container: TextFile, request: Request) {
    this.#container = container;
    const onRead = (bytes: number) => {
      request.onRead?.(bytes);
      if (request.wanted.length === 0) return;
      enforceSize(this.#bytes += bytes, MAX_BUNDLE_BYTES, "the text in one archive or folder");
    };
    this.request = { ...request, onRead };
  }

  /**
   * Describes the file at `path`. For a file in a system copy, such as a sosreport, `top` is the
   * copy's folder.
   */
  fileAt(path: string, top?: string): TextFile {
    const { origin, tag, ...rest } = this.#container;
    const tags = [tag, tagOfFile(top ?? path)].filter(Boolean);
    return {
      ...rest,
      ...top !== undefined && sosCommandAt(path.slice(top.length)),
      origin: path === "" ? origin : `${origin} (${path})`,
      path: `${rest.path}/${top ?? path}`,
      tag: tags.join("/") || null,
    };
  }

  /** Adds a file's contents. A binary or irrelevant file is skipped; a damaged one is reported. */
  async add(file: TextFile, read: () => Promise<Contents>): Promise<void> {
    try {
      this.#contents.push(await read());
    } catch (error) {
      if (error instanceof NotText || error instanceof NothingWanted) {
        this.#skipped.push({ file, reason: error.message });
        return;
      }
      if (!(error instanceof InputError) || error instanceof LimitError) throw error;
      if (!this.request.wanted.includes("parts")) {
        throw new InputError(
          `${file.origin.slice(this.#container.origin.length + 1)}: ${error.message}`,
        );
      }
      this.addPart(unreadablePart(file, error.message));
    }
  }

  addPart(part: Part): void {
    this.#contents.push({ ...NO_CONTENTS, parts: [part] });
  }

  /** Records that the archive itself is damaged. The files before the damage are still used. */
  addDamage(damage: DamagedFile): void {
    if (!this.request.wanted.includes("parts")) throw damage;
    this.addPart(unreadablePart(this.#container, damage.message));
  }

  finish(): Contents {
    const found = joinContents(this.#contents);
    const contents = { ...found, lldp: [...found.lldp, ...this.#missingTables(found.lldp)] };
    const { wanted } = this.request;
    if (wanted.length === 0 || wanted.some((kind) => contents[kind].length > 0)) return contents;
    throw new NothingWanted(
      "no file in it is of a format that topo reads; `topo --help` lists those",
    );
  }

  /**
   * Reports skipped files that are named like the LLDP files. Otherwise the host of an empty
   * `n3.txt` beside `n1.txt` and `n2.txt` would go missing without notice.
   */
  #missingTables(readings: readonly LldpReading[]): LldpReading[] {
    const formOf = (origin: string) => origin.replace(/\d+/g, "0");
    const forms = new Set(readings.map(({ origin }) => formOf(origin)));
    return this.#skipped.filter(({ file }) => forms.has(formOf(file.origin)))
      .map(({ file, reason }) => ({ origin: file.origin, failure: reason }));
  }
}
