/** Where a job's ranks ran, from whichever lines say it. */
import { type BusId, formatBusId } from "../../base/bus_id.ts";
import { parseCount } from "../../base/units.ts";
import type { JobMessage } from "../../model/job_log.ts";
import type { NcclProcess } from "../../model/nccl_log.ts";
import type { Job } from "./job.ts";

export interface Place {
  readonly host: string | null;
  /** The global rank, or the task's number under srun. */
  readonly rank: number | null;
  /** Its name where the machine is known, and otherwise its bus id. */
  readonly gpu: string | null;
  readonly busId?: BusId;
  readonly localRank?: number | null;
}

export const NOWHERE: Place = { host: null, rank: null, gpu: null };

export class Places {
  readonly #byRank = new Map<number, Place>();
  readonly #byProcess = new Map<NcclProcess, Place>();
  readonly #hostOfTask = new Map<number | null, string>();
  /** False under torchrun, where an srun task is a whole node. */
  readonly #tasksAreRanks: boolean;

  constructor({ log, hosts, ranks }: Job) {
    this.#tasksAreRanks = log.messages.every(({ values }) => values.pid === undefined);
    for (const { rank, task, host, values } of log.messages) {
      if (host !== null && values.task) this.#hostOfTask.set(task, host);
      if (host !== null && rank !== null) this.#byRank.set(rank, { host, rank, gpu: null });
    }
    for (const { name, processes, wiring } of hosts) {
      for (const process of processes) {
        // Only in the largest communicator is a rank the global one.
        const inLargest = [...process.memberships.values()].filter((it) => it.ranks === ranks);
        const hasOneRank = inLargest.every((it) => it.rank === inLargest[0]?.rank);
        const { rank = null, busId } = (hasOneRank ? inLargest[0] : undefined) ?? {};
        const gpu = busId === undefined
          ? null
          : wiring?.machine.registry.at(busId)?.name ?? formatBusId(busId);
        const place = { host: name || null, rank, gpu, busId };
        this.#byProcess.set(process, place);
        if (rank !== null) this.#byRank.set(rank, place);
      }
    }
  }

  get ranks(): number[] {
    return [...this.#byRank.keys()];
  }

  ofRank(rank: number): Place {
    return this.#byRank.get(rank) ?? { ...NOWHERE, rank };
  }

  ofProcess(process: NcclProcess): Place {
    return this.#byProcess.get(process) ?? NOWHERE;
  }

  ofMessage({ rank: printed, task, host, values }: JobMessage): Place {
    const rank = printed ?? (this.#tasksAreRanks ? task : null);
    const known = rank === null ? NOWHERE : this.ofRank(rank);
    return {
      ...known,
      host: host ?? known.host ?? this.#hostOfTask.get(task) ?? null,
      gpu: values.gpu ? `GPU${values.gpu}` : known.gpu,
      localRank: parseCount(values.localRank),
    };
  }
}

/** `rank 3 on n1`, as far as it is known. Empty when nothing is. */
export function describePlace({ host, rank, localRank = null }: Place): string {
  const local = localRank === null ? "" : `local rank ${localRank}`;
  const who = rank === null ? local : `rank ${rank}`;
  return [who, host].filter(Boolean).join(" on ");
}
