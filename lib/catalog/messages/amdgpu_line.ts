/** Builds the patterns of amdgpu's messages. */

/**
 * The start of a line. Older releases give no bus id. Depending on the release, the driver's name,
 * a function's name or an event's number comes before the text.
 */
const START_OF_LINE =
  /amdgpu\b(?: (?<busId>[\da-f:.]{7,17}):|:|\]\]) (?:amdgpu: |\[drm(?::[\w.]+ \[amdgpu\])?\] |\*ERROR\* |\{\d+\}){0,4}/;

/** Matches a line of the driver that has one of these wordings. */
export const amdgpuLine = (...wordings: RegExp[]) =>
  RegExp(`${START_OF_LINE.source}(?:${wordings.map(({ source }) => source).join("|")})`);
