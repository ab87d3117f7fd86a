/** Groups the parts of the inputs by the host that they describe. */
import { InputError, quote } from "../base/errors.ts";
import { fullNames } from "../base/host_list.ts";
import { present, unique } from "../base/lists.ts";
import { foldNames } from "../base/words.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import type { Part } from "./part.ts";

const MAX_HOSTS_IN_MESSAGE = 1000;

export interface HostParts {
  /** `null` when no part names the host. */
  readonly host: string | null;
  readonly parts: readonly Part[];
  /** The name to show in the report if the host's own output has none. */
  readonly label: string | null;
}

/** Prefers the label of a tool such as pdsh, then the host's own name, then srun's task number. */
function statedHost({ sender: { host }, facts }: Part): string | null {
  const ownName = present(facts.map((it) => it.host?.name)).find((it) => it !== REDACTED_HOST);
  return host !== null && !/^\d+$/.test(host) ? host : ownName ?? host;
}

const tagOf = ({ sender }: Part) => sender.tag ?? sender.loggedHost;

const firstLoggedHost = (parts: readonly Part[]) =>
  present(parts.map(({ sender }) => sender.loggedHost))[0] ?? null;

const uuidsOf = ({ facts }: Part) =>
  present(facts.flatMap(({ functions }) => functions.map(({ gpu }) => gpu?.uuid)));

/**
 * The tags that are host names. A tag is one when output of the same format appears under another
 * tag too, and is not from the same machine: `n1.log` beside `n2.log`, but not `smi.txt` beside
 * `notes.txt`.
 */
function tagsOfHosts(parts: readonly Part[]): Set<string> {
  const tagged = parts.filter((part) => tagOf(part) !== null);
  const byFormat = Map.groupBy(tagged, ({ rank }) => rank);
  return new Set([...byFormat.values()].flatMap((partsOfFormat) => {
    const tags = unique(present(partsOfFormat.map(tagOf)));
    return tags.length < 2 || shareGpu(partsOfFormat, tags.length) ? [] : tags;
  }));
}

/** Whether one GPU appears under every tag. Redacted snapshots all have the same stand-in UUIDs. */
function shareGpu(parts: readonly Part[], tagCount: number): boolean {
  if (parts.some(({ snapshot }) => snapshot?.redacted)) return false;
  const byUuid = Map.groupBy(
    parts.flatMap((part) => uuidsOf(part).map((uuid) => ({ uuid, tag: tagOf(part) }))),
    ({ uuid }) => uuid,
  );
  return [...byUuid.values()].some((group) =>
    unique(group.map(({ tag }) => tag)).length === tagCount
  );
}

/** The host that each tag stands for; `null` if that is unknown, or if its parts name several. */
function hostsByTag(parts: readonly Part[]): Map<string | null, string | null> {
  const hostTags = parts.length > 1 ? tagsOfHosts(parts) : new Set<string>();
  const hostOf = (tag: string | null, partsOfTag: readonly Part[]) => {
    if (tag === null) return null;
    const [stated, another] = unique(present(partsOfTag.map(statedHost)));
    if (stated !== undefined) return another === undefined ? stated : null;
    if (!hostTags.has(tag)) return null;
    return firstLoggedHost(partsOfTag) ?? tag.slice(tag.lastIndexOf("/") + 1);
  };
  return new Map([...Map.groupBy(parts, tagOf)].map(([tag, group]) => [tag, hostOf(tag, group)]));
}

/** A part that names no host joins the other parts with its tag, or else is added to every host. */
export function groupByHost(parts: readonly Part[]): HostParts[] {
  const hostOfTag = hostsByTag(parts);
  const hostOf = (part: Part) => statedHost(part) ?? hostOfTag.get(tagOf(part)) ?? null;
  const fullName = fullNames(present(parts.map(hostOf)));
  const groups = Map.groupBy(parts, (part) => {
    const host = hostOf(part);
    return host === null ? null : fullName(host);
  });
  const unnamed = groups.get(null) ?? [];
  groups.delete(null);
  if (groups.size <= 1) {
    const logged = firstLoggedHost(parts);
    return [{ host: [...groups.keys()][0] ?? logged, parts, label: logged }];
  }
  return [...groups].map(([host, named]) => ({ host, parts: [...named, ...unnamed], label: host }));
}

/** The only host, or the one that is `wanted`. */
export function selectHost(parts: readonly Part[], wanted: string | null): HostParts {
  const groups = groupByHost(parts);
  const names = foldNames(present(groups.slice(0, MAX_HOSTS_IN_MESSAGE).map(({ host }) => host)));
  if (wanted === null && groups.length > 1) {
    throw new InputError(
      `this is the output of several hosts (${names}), which are different machines; ` +
        "choose one with --host, or compare them with `topo fleet`",
    );
  }
  const fullName = fullNames(present([...groups.map(({ host }) => host), wanted]));
  const group = groups.find(({ host }) =>
    wanted === null || fullName(host ?? "") === fullName(wanted)
  );
  if (group) return group;
  throw new InputError(`no host ${quote(wanted ?? "")}; the input names ${names || "none"}`);
}
