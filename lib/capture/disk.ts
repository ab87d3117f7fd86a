import { Files, type FileType } from "../../ffi/libc.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { HOST_NAME } from "../snapshot/snapshot.ts";
import { hostNameAt } from "./host_name.ts";
import { type Failure, isFailure, toHex, type Tree } from "./tree.ts";

/** A bound on one folder listing. Every caller enforces a lower limit. */
const MAX_NAMES = 100_000;

/** The running machine's files, under `/` or under a container's mount of its host. */
export function liveTree(root: string): Tree {
  const locate = (path: string) => `${root}/${path}`;
  const tree = diskTree(libcFiles(), locate, locate);
  if (root === "") return tree;
  return {
    ...tree,
    text: (path, limit) =>
      path === HOST_NAME ? hostNameAt(libcFiles(), root) : tree.text(path, limit),
  };
}

/**
 * `locate` gives the path on disk for a path in the tree. `locateLink` does so for a link itself.
 */
export function diskTree(
  files: Files,
  locate: (path: string, type: FileType) => string | Failure,
  locateLink: (path: string) => string | Failure,
): Tree {
  return {
    text(path, limit) {
      const file = locate(path, "file");
      return isFailure(file) ? file : files.readText(file, limit);
    },
    stream(path, limit) {
      const file = locate(path, "file");
      if (isFailure(file)) return file;
      // Containers replace the kernel's log with /dev/null or with a link to their console.
      const type = files.typeOf(file);
      const text = type === "link" ? "" : files.readStream(file, limit);
      return text === "" && type !== "file" ? { error: "masked" } : text;
    },
    tail(path, limit) {
      const file = locate(path, "file");
      return isFailure(file) ? file : files.readTail(file, limit);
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
          return isFailure(bytes) ? null : toHex(bytes);
        }));
    },
  };
}

let files: Files | undefined;

/** Loads glibc's file functions at the first call. */
export function libcFiles(): Files {
  try {
    return files ??= new Files();
  } catch (error) {
    throw new InputError(
      `reading sysfs needs Linux with glibc (${messageOf(error)}); ` +
        `--from FILE and --demo work anywhere`,
    );
  }
}
