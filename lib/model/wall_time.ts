/** Dates and times as loggers write them. */
import type { WallTime } from "./kernel_log.ts";

const CLOCK = /\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?/.source;

/** The source of a pattern for ISO 8601 and its looser spellings. */
export const ISO_TIME = `\\d{4}[-/]\\d\\d[-/]\\d\\d[T _]${CLOCK}(?:Z| ?[+-]\\d\\d:?\\d\\d| UTC)?`;

/** The source of a pattern for syslog's time, with the month in any language. */
export const SYSLOG_TIME = `[^\\s\\[:|_*]{2,10} +\\d\\d? ${CLOCK}`;

const ISO = /(\d{4})[-/](\d\d)[-/](\d\d)[T _](\d\d?):(\d\d):([\d.,]+) ?(Z|UTC|[+-]\d\d:?\d\d)?/;
/** Matches syslog's time, `dmesg -T`, which adds the year, and `dmesg -H`, which has no seconds. */
const NAMED_MONTH = /(\d*[^\s\d]+) *(\d\d?) (\d\d?):(\d\d)(?::([\d.,]+))?(?: (\d{4}))?/;

/** Fabric Manager puts the year before the clock. */
const YEAR_FIRST = / (\d{4}) (\d\d:\d\d:\d\d)/;

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");

/** The year assumed for a date without one. It is a leap year, so that 29 February exists. */
const ANY_YEAR = 2000;

export function parseWallTime(text: string): WallTime | null {
  const iso = ISO.exec(text);
  if (iso) {
    const [, year, month, day, hour, minute, second, zone] = iso;
    const seconds = secondsAt(Number(year), Number(month) - 1, [day, hour, minute, second]);
    return { seconds: seconds - zoneOffsetSeconds(zone), calendar: zone ? "utc" : "local" };
  }
  const [, name, day, hour, minute, second, year] =
    NAMED_MONTH.exec(text.replace(YEAR_FIRST, " $2 $1")) ?? [];
  if (name === undefined) return null;
  const month = monthIndexOf(name);
  const fields = [day, hour, minute, second];
  const seconds = secondsAt(Number(year ?? ANY_YEAR), month ?? 0, fields);
  if (month === null) return { seconds, calendar: `month ${name}` };
  return { seconds, calendar: year ? "local" : "no-year" };
}

/** 0 for January; `null` for a name in an unknown language. */
function monthIndexOf(name: string): number | null {
  // Chinese, Japanese and Korean number their months.
  const number = parseInt(name) || MONTHS.indexOf(name.slice(0, 3).toLowerCase()) + 1;
  return number > 0 ? number - 1 : null;
}

function secondsAt(year: number, month: number, fields: readonly (string | undefined)[]): number {
  const [day, hour, minute, second = 0] = fields.map((it) => Number(it?.replace(",", ".")) || 0);
  return Date.UTC(year, month, day, hour, minute) / 1000 + second;
}

function zoneOffsetSeconds(zone = ""): number {
  const [, sign, hours, minutes] = /([+-])(\d\d):?(\d\d)/.exec(zone) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60) : 0;
}
