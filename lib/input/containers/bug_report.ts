/** The log of `nvidia-bug-report.sh`: many commands and files, of which a few are wanted. */
import { type Section, slice } from "../section.ts";

const START = /^Start of NVIDIA bug report log file/;

/** A rule, a command, a file, or one of the kernel's logs. */
const HEADING =
  /^(?:_{40,}\s*$|\/\S*bin\/[\w.-]+(?: |$)|\*\*\* \/|dmesg:\s*$|uname: |\s+(?:\/var\/log\/\S+|journalctl -b -\d):\s*$)/;

const KERNEL_LOG = /^(?:dmesg|\/var\/log\/\S+|journalctl -b -\d)$/;
const WANTED =
  /^(?:lspci|nvidia-smi|numactl|lscpu|ibstat|ibv_devinfo|ibdev2netdev|uname)\b|^\/proc\/(?:cpuinfo|driver\/nvidia\/.*(?:version|information))$/;

/** `null` for any other text. */
export function splitBugReport(section: Section): Section[] | null {
  const { lines } = section;
  if (!lines.slice(0, 50).some((line) => START.test(line))) return null;
  const headings = lines.flatMap((line, at) => HEADING.test(line) ? [at] : []);
  const parts = headings.flatMap((at, index) => {
    const command = (lines[at] ?? "").trim().replace(/^\/\S*bin\/|^\*\*\* |:$|(?<=^uname):.*/g, "");
    if (!WANTED.test(command) && !KERNEL_LOG.test(command)) return [];
    return [{
      ...slice(section, at, headings[index + 1]),
      origin: `${section.origin} (${command})`,
      command,
    }];
  });
  // A file in /var/log may end boots ago. Where dmesg goes back far enough, it alone is the present.
  const isDmesgWhole = parts.some(({ command, lines }) =>
    command === "dmesg" && lines.some((line) => line.includes("Nvlink Core is being initialized"))
  );
  return parts.map((part) =>
    isDmesgWhole && part.command.startsWith("/var/log/")
      ? { ...part, command: "journalctl -b -1" }
      : part
  );
}
