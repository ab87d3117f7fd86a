/** Collects what the files of one archive or folder hold. */
import { DamagedFile, InputError } from "../../base/errors.ts";
import { enforceSize, LimitError, MAX_BUNDLE_BYTES } from "../../base/limits.ts";
import {
  type Contents,
  joinContents,
  NOTHING,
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
  /** The request for each of its files, which counts their bytes against the bundle's limit. */
  readonly request: Request;
  readonly #outer: TextFile;
  readonly #found: Contents[] = [];
  readonly #passedOver: { file: TextFile; reason: string }[] = [];
  #bytes = 0;

  constructor(outer: TextFile, request: Request) {
    this.#outer = outer;
    const onRead = (bytes: number) => {
      request.onRead?.(bytes);
      if (request.wanted.length === 0) return;
      enforceSize(this.#bytes += bytes, MAX_BUNDLE_BYTES, "the text in one archive or folder");
    };
    this.request = { ...request, onRead };
  }

  /** Describes the file at `path`. Those of one copy of a system, such as a sosreport, have its `top`. */
  fileAt(path: string, top?: string): TextFile {
    const { origin, tag, ...rest } = this.#outer;
    const tags = [tag, tagOfFile(top ?? path)].filter(Boolean);
    return {
      ...rest,
      ...top !== undefined && sosCommandAt(path.slice(top.length)),
      origin: path === "" ? origin : `${origin} (${path})`,
      path: `${rest.path}/${top ?? path}`,
      tag: tags.join("/") || null,
    };
  }

  /** A file that is not text, or has nothing of interest, is passed over. A damaged one is named. */
  async add(file: TextFile, read: () => Promise<Contents>): Promise<void> {
    try {
      this.#found.push(await read());
    } catch (error) {
      if (error instanceof NotText || error instanceof NothingWanted) {
        return void this.#passedOver.push({ file, reason: error.message });
      }
      if (!(error instanceof InputError) || error instanceof LimitError) throw error;
      if (!this.request.wanted.includes("parts")) {
        throw new InputError(
          `${file.origin.slice(this.#outer.origin.length + 1)}: ${error.message}`,
        );
      }
      this.addPart(unreadablePart(file, error.message));
    }
  }

  addPart(part: Part): void {
    this.#found.push({ ...NOTHING, parts: [part] });
  }

  /** The archive itself ends too early. The files before the damage still count. */
  addDamage(damage: DamagedFile): void {
    if (!this.request.wanted.includes("parts")) throw damage;
    this.addPart(unreadablePart(this.#outer, damage.message));
  }

  finish(): Contents {
    const found = joinContents(this.#found);
    const contents = { ...found, lldp: [...found.lldp, ...this.#missingTables(found.lldp)] };
    const { wanted } = this.request;
    if (wanted.length === 0 || wanted.some((kind) => contents[kind].length > 0)) return contents;
    throw new NothingWanted(
      "no file in it is of a format that topo reads; `topo --help` lists those",
    );
  }

  /** An empty `n3.txt` beside the tables in `n1.txt` and `n2.txt` is a host that would be missing. */
  #missingTables(readings: readonly LldpReading[]): LldpReading[] {
    const formOf = (origin: string) => origin.replace(/\d+/g, "0");
    const forms = new Set(readings.map(({ origin }) => formOf(origin)));
    return this.#passedOver.filter(({ file }) => forms.has(formOf(file.origin)))
      .map(({ file, reason }) => ({ origin: file.origin, failure: reason }));
  }
}
