/** The lines in which pdsh, clush and srun name the hosts on which a command failed. */
import { expandHostList } from "../base/host_list.ts";
import { enforce } from "../base/limits.ts";
import type { Line } from "../decode/line.ts";

export interface LauncherError {
  readonly host: string;
  /** The numbers of srun's tasks on that host. */
  readonly tasks: readonly string[];
  readonly message: string;
  /** The command did not end by itself, so its output may be incomplete. */
  readonly wasStopped: boolean;
}

/**
 * dshbak mistakes the `srun: ` or `clush: ` of an error for a host's label, and makes it a heading.
 */
export const isLauncher = (label: string): boolean => /^(?:clush|srun)$/.test(label);

/**
 * Captures the hosts, srun's tasks, the message, and `exited with` if the command ended by itself.
 */
const ERROR =
  /^(?:(?:pdsh@[\w.-]+|clush|srun: error): |(?=\S+: (?:ssh )?exited with exit code))((?:[\w.,-]|\[\d[\d,-]*\]){1,4000})(?: \(\d+\))?: (?:tasks? (\d[\d,-]*): )?((?:\w+ )?(?:(exited with)|killed|terminated|timeout).*)/i;

export function launcherErrorsIn(lines: readonly Line[]): LauncherError[] {
  let count = 0;
  return lines.flatMap(({ text }) => {
    const [, hosts, tasks, message = "", exited] = ERROR.exec(text) ?? [];
    if (hosts === undefined) return [];
    const names = expandHostList(hosts);
    const taskNumbers = tasks ? expandHostList(`[${tasks}]`) : [];
    enforce("hosts", count += names.length * (taskNumbers.length || 1));
    return names.map((host) => ({
      host,
      tasks: taskNumbers,
      message: message.trim(),
      wasStopped: !exited,
    }));
  });
}
