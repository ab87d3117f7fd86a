import { Files, type FileType } from "../../ffi/libc.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { type Failure, isFailure, Resolver, type Tree } from "./tree.ts";

/** More names than this are of no use: every caller has a lower limit of its own. */
const MAX_NAMES = 100_000;

/** The running machine's files, under `/` or under a container's mount of its host. */
export function liveTree(root: string): Tree {
  const locate = (path: string) => `${root}/${path}`;
  return diskTree(openFiles(), locate, locate);
}

/** A folder from anyone. Only its own plain files and folders are ever opened. */
export function confinedTree(folder: string): Tree {
  const files = openFiles();
  const root = Deno.realPathSync(folder).replace(/\/$/, "");
  const resolver = new Resolver(
    (path) => files.typeOf(`${root}/${path}`),
    (path) => {
      const target = files.readLink(`${root}/${path}`);
      return !isFailure(target) && target.startsWith(`${root}/`)
        ? target.slice(root.length)
        : target;
    },
  );
  return diskTree(files, (path, type) => {
    const found = resolver.resolve(path);
    if (isFailure(found)) return found;
    return found.type === type ? `${root}/${found.path}` : { error: `not a plain ${type}` };
  }, (path) => {
    const place = resolver.placeOf(path);
    return isFailure(place) ? place : `${root}/${place}`;
  });
}

function diskTree(
  files: Files,
  locate: (path: string, type: FileType) => string | Failure,
  locateLink: (path: string) => string | Failure,
): Tree {
  return {
    text(path, limit) {
      const file = locate(path, "file");
      return isFailure(file) ? file : files.readText(file, limit);
    },
    link(path) {
      const link = locateLink(path);
      return isFailure(link) ? link : files.readLink(link);
    },
    list(path) {
      const folder = locate(path, "folder");
      return isFailure(folder) ? folder : files.list(folder, MAX_NAMES);
    },
    open(path, use) {
      const file = locate(path, "file");
      return isFailure(file) ? file : files.withFile(file, (fd) =>
        use((offset, length) => {
          const bytes = files.read(fd, offset, length);
          if (isFailure(bytes) || bytes.length < length) return null;
          return new DataView(bytes.slice().buffer);
        }));
    },
  };
}

let files: Files | undefined;

export function openFiles(): Files {
  try {
    return files ??= new Files();
  } catch (error) {
    throw new InputError(
      `reading sysfs needs Linux with glibc (${messageOf(error)}); ` +
        `--from FILE and --demo work anywhere`,
    );
  }
}
