/** One line of an input, without what a logger put around it. */
export interface Line {
  readonly text: string;
  /** The line's number in the file, counted from 1. */
  readonly number: number;
  /** The date and time, as the logger wrote them. */
  readonly wallTime: string | null;
  /** Seconds since boot. */
  readonly uptime: number | null;
  /** The kernel's log level, where the prefix has it. Lower is more severe. */
  readonly level?: number;
  /** Set when the prefix is that of the kernel log, which user programs can also write to. */
  readonly writer: "kernel" | "user" | null;
}

export function plainLine(text: string, number: number): Line {
  return { text, number, wallTime: null, uptime: null, writer: null };
}

export const isBlank = ({ text }: Line): boolean => !/\S/.test(text);
