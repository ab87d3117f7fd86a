/** NVIDIA's Fabric Manager, in its own log and in the journal. Its source is not public. */
import type { Message, Speaker } from "./message.ts";

const NOT_STARTED = {
  check: "fabric",
  status: "fail",
  action: "configure",
  statusWhenWorking: "info",
} as const;

const FAULTS: readonly Message[] = [
  {
    ...NOT_STARTED,
    id: "fabric-manager-version",
    pattern:
      /driver interface version (?<manager>[\d.]*\d) don.t match with driver version (?<driver>[\d.]*\d)/,
    meaning: "Fabric Manager {manager} does not match driver {driver}, so CUDA fails with error " +
      "802",
    fix: "install Fabric Manager {driver}, and restart nvidia-fabricmanager",
    source: "seen in logs",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-topology",
    pattern: /detected number of NVSwitches don.t match with any supported system topology/,
    action: "reboot",
    meaning: "Fabric Manager stopped, as it does not see all of the board's NVSwitches",
    fix: "count them with `lspci -d 10de:`; pass all of them to a guest, and on a host " +
      "power-cycle the node",
    source: "gpud's tests",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-config",
    pattern: /fabric manager config file item: (?<part>\w+) has an invalid value/,
    meaning: "Fabric Manager stopped at the setting {part}",
    fix: "correct it in fabricmanager.cfg, and restart nvidia-fabricmanager",
    source: "seen in logs",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-no-driver",
    pattern:
      /request to query NVSwitch device information from NVSwitch driver failed with error:(?!WARNING Nothing to do)[A-Za-z]/,
    meaning: "Fabric Manager cannot reach the NVSwitch driver",
    fix: "load NVIDIA's driver in the version of Fabric Manager, and restart " +
      "nvidia-fabricmanager",
    source: "seen in logs",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-fatal-error",
    pattern:
      /detected NVSwitch fatal error (?<part>\d+) on fid \d+ on NVSwitch pci bus id (?<busId>[\da-fA-F:.]+)/,
    action: "reboot",
    statusWhenWorking: undefined,
    isSymptom: true,
    meaning: "Fabric Manager logged the fatal SXid {part}",
    fix: "reboot; if it comes back, have the vendor check the baseboard",
    source: "gpud's tests",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-non-fatal-error",
    pattern:
      /detected NVSwitch non-fatal error (?<part>\d+) on fid \d+ on NVSwitch pci bus id (?<busId>[\da-fA-F:.]+)/,
    status: "info",
    action: "none",
    meaning: "Fabric Manager logged the non-fatal SXid {part}",
    fix: null,
    source: "seen in logs",
  },
  {
    ...NOT_STARTED,
    id: "fabric-manager-unknown-gpu",
    pattern: /failed to find the GPU handle \d+ in the multicast team/,
    status: "warn",
    action: "reset-gpu",
    statusWhenWorking: undefined,
    meaning: "Fabric Manager does not know a GPU that asked for multicast, so NCCL's NVLS fails",
    fix: "stop nvidia-fabricmanager, reset the GPUs and start it again, or reboot",
    source: "gpud's tests",
  },
];

const FAULT_IDS = FAULTS.map(({ id }) => id);

export const FABRIC_MANAGER: Speaker = {
  prefix: /nv-fabricmanager/,
  isUserProgram: true,
  isAboutNvidia: true,
  messages: [
    ...FAULTS,
    {
      id: "fabric-manager-started",
      pattern: /Fabric Manager version [\d.]+ is running with the following configuration/,
      status: "harmless",
      ends: FAULT_IDS,
      source: "from memory of its log",
    },
    {
      id: "fabric-manager-ready",
      pattern: /Successfully configured all the available (?:GPUs and )?NVSwitches/,
      status: "harmless",
      ends: FAULT_IDS,
      source: "seen in logs",
    },
    {
      id: "fabric-manager-no-switches",
      pattern: /NVSwitch driver failed with error:WARNING Nothing to do/,
      check: "fabric",
      status: "info",
      action: "none",
      meaning:
        "Fabric Manager found no NVSwitch and stopped, which is right unless the machine has some",
      fix:
        "on a machine with NVSwitches, see that `lspci -d 10de:` lists them; from B200 on, load ib_umad",
      source: "seen in logs of machines without NVSwitches",
    },
    {
      id: "fabric-manager-multicast",
      pattern: /\[tid \d+\] multicast group \d+ is (?:allocated|freed)/,
      status: "harmless",
      source: "seen in logs",
    },
  ],
};
