/** The topics that each source of a snapshot gives evidence on. A text format declares its own. */
import type { Topic } from "../../base/evidence.ts";
import type { Facts } from "../../model/source_facts.ts";

const TOPICS_OF_SOURCE = new Map<string, readonly Topic[]>([
  ["sysfs", ["node-files"]],
  ["nvml", ["nvml-state"]],
  ["cudart", ["cuda-state"]],
]);

/** Sets each source's topics. A source without declared topics lets no check pass. */
export function withSourceTopics(
  facts: Facts,
  topicsOfFormat: (name: string) => readonly Topic[] = () => [],
): Facts {
  const sources = facts.sources.map((source) => (
    { ...source, topics: TOPICS_OF_SOURCE.get(source.name) ?? topicsOfFormat(source.name) }
  ));
  return { ...facts, sources };
}
