/** Sorts the parts of the inputs by the machines that they describe. */
import { InputError, quote } from "../base/errors.ts";
import { fullNames } from "../base/host_list.ts";
import { present, unique } from "../base/lists.ts";
import { foldNames } from "../base/words.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import type { Part } from "./part.ts";

export interface HostParts {
  /** `null` when nothing names it. */
  readonly host: string | null;
  readonly parts: readonly Part[];
  /** The name for its report, where its own output has none. */
  readonly label: string | null;
}

/** Prefers the label of a tool such as pdsh, then the host's own name, then srun's task number. */
function statedHost({ sender: { host }, facts }: Part): string | null {
  const own = present(facts.map((it) => it.host?.name)).find((it) => it !== REDACTED_HOST);
  return host !== null && !/^\d+$/.test(host) ? host : own ?? host;
}

const tagOf = ({ sender }: Part) => sender.tag ?? sender.loggedHost;

const uuidsOf = ({ facts }: Part) =>
  present(facts.flatMap(({ functions }) => functions.map(({ gpu }) => gpu?.uuid)));

/**
 * A tag is a host's name when the same command's output stands under another tag too, and the two
 * have no GPU in common: `n1.log` beside `n2.log`, but not `smi.txt` beside `notes.txt`.
 */
function tagsOfHosts(parts: readonly Part[]): Set<string> {
  const tagged = parts.filter((part) => tagOf(part) !== null);
  return new Set([...Map.groupBy(tagged, ({ rank }) => rank).values()].flatMap((alike) => {
    const tags = unique(present(alike.map(tagOf)));
    const tagsByUuid = Map.groupBy(
      alike.flatMap((part) => uuidsOf(part).map((uuid) => ({ uuid, tag: tagOf(part) }))),
      ({ uuid }) => uuid,
    );
    const isOneMachine = !alike.some(({ snapshot }) => snapshot?.redacted) &&
      [...tagsByUuid.values()].some((it) =>
        unique(it.map(({ tag }) => tag)).length === tags.length
      );
    return isOneMachine || tags.length < 2 ? [] : tags;
  }));
}

/** A part that names no host goes with the others of its tag, or else with every host. */
export function groupByHost(parts: readonly Part[]): HostParts[] {
  const hostTags = parts.length > 1 ? tagsOfHosts(parts) : new Set<string>();
  const hostOfTag = new Map([...Map.groupBy(parts, tagOf)].map(([tag, own]) => {
    if (tag === null) return [tag, null];
    const [stated, another] = unique(present(own.map(statedHost)));
    if (stated !== undefined) return [tag, another === undefined ? stated : null];
    const logged = present(own.map(({ sender }) => sender.loggedHost))[0];
    return [tag, hostTags.has(tag) ? logged ?? tag.split("/").at(-1) : null];
  }));
  const hostOf = (part: Part) => statedHost(part) ?? hostOfTag.get(tagOf(part)) ?? null;
  const fullName = fullNames(present(parts.map(hostOf)));
  const groups = Map.groupBy(parts, (part) => {
    const host = hostOf(part);
    return host === null ? null : fullName(host);
  });
  const unnamed = groups.get(null) ?? [];
  groups.delete(null);
  if (groups.size <= 1) {
    const logged = present(parts.map(({ sender }) => sender.loggedHost))[0] ?? null;
    return [{ host: [...groups.keys()][0] ?? logged, parts, label: logged }];
  }
  return [...groups].map(([host, own]) => ({ host, parts: [...own, ...unnamed], label: host }));
}

/** The only host, or the one that is `wanted`. */
export function oneHost(parts: readonly Part[], wanted: string | null): HostParts {
  const groups = groupByHost(parts);
  const names = foldNames(present(groups.slice(0, 1000).map(({ host }) => host)));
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
