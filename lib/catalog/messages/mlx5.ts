/** The driver of NVIDIA's ConnectX and BlueField NICs. Sources are in Linux's mlx5/core. */
import { VENDOR } from "../../base/pci_ids.ts";
import type { Speaker } from "./message.ts";

/** The driver and the device, then an interface's name or the place in the source, if any. */
const START_OF_LINE = /mlx5_core \S+(?: (?<secret>[^\s:]+))?: (?:\S+\(pid \d+\): )?/;

const mlx5Line = ({ source }: RegExp) => RegExp(`${START_OF_LINE.source}(?:${source})`);

const POWER_CYCLE =
  "power-cycle the node; if it comes back, update the NIC's firmware, then replace the NIC";

const FIRMWARE_FAILURES = ["mlx5-firmware-stopped", "mlx5-fatal-error", "mlx5-command-timeout"];

export const MLX5: Speaker = {
  prefix: /mlx5_(?:core|ib)[: ]|infiniband mlx5_/,
  drives: { kind: "nic", vendorId: VENDOR.mellanox },
  messages: [
    {
      id: "mlx5-firmware-stopped",
      pattern: mlx5Line(/device's health compromised/),
      check: "nic-driver",
      status: "fail",
      action: "reboot",
      meaning: "its firmware stopped answering",
      fix: POWER_CYCLE,
      source: "health.c",
    },
    {
      id: "mlx5-fatal-error",
      pattern: mlx5Line(
        /Fatal error \d+ detected|PCI slot is unavailable|synd 0x\w+: (?:unrecoverable hardware|HW fatal) error/,
      ),
      check: "nic-driver",
      status: "fail",
      action: "reboot",
      meaning: "it had a fatal error",
      fix: POWER_CYCLE,
      source: "health.c",
    },
    {
      id: "mlx5-command-timeout",
      pattern: mlx5Line(
        /(?<command>\w+)\(0x\w+\) (?:timeout\. Will cause a leak|canceled on out of queue timeout)/,
      ),
      check: "nic-driver",
      status: "fail",
      statusWhenWorking: "warn",
      action: "reboot",
      meaning: "its firmware left commands unanswered (the last was {command})",
      fix: POWER_CYCLE,
      source: "cmd.c",
    },
    {
      id: "mlx5-recovery-failed",
      pattern: mlx5Line(
        /health recovery failed|(?:health recovery|reset reload) flow aborted|Firmware is not responsive/,
      ),
      ends: FIRMWARE_FAILURES,
      check: "nic-driver",
      status: "fail",
      action: "reboot",
      meaning: "it did not come back after a reset",
      fix: POWER_CYCLE,
      source: "health.c and fw_reset.c",
    },
    {
      id: "mlx5-health-issue",
      pattern: mlx5Line(/Health issue observed, (?<reason>[\w ]{1,60}?) ?, severity\([0-3]\)/),
      check: "nic-driver",
      status: "warn",
      action: "reboot",
      meaning: "its firmware reported an error: {reason}",
      fix: POWER_CYCLE,
      source: "health.c",
    },
    {
      // The driver prints a syndrome for reports of every severity, and old kernels omit the severity.
      id: "mlx5-syndrome",
      pattern: mlx5Line(
        /synd (?<code>0x\w+): (?!unrecoverable hardware|HW fatal)(?<reason>[\w ]{1,60})/,
      ),
      check: "nic-driver",
      status: "info",
      action: "none",
      meaning: "its firmware gave the syndrome {code}, {reason}",
      fix: null,
      source: "health.c",
    },
    {
      id: "mlx5-start-failed",
      pattern: mlx5Line(
        /mlx5_(?:init|load)_one failed with error code/,
      ),
      check: "nic-driver",
      status: "fail",
      statusWhenWorking: "info",
      action: "reboot",
      meaning: "mlx5_core could not start its firmware",
      fix: POWER_CYCLE,
      source: "main.c",
    },
    {
      id: "mlx5-firmware-not-booted",
      pattern: mlx5Line(/Firmware over \d+ MS in [\w-]+ state/),
      check: "nic-driver",
      status: "fail",
      statusWhenWorking: "info",
      action: "reboot",
      meaning: "its firmware did not finish booting",
      fix: "power-cycle the node; if it comes back, write the NIC's firmware again",
      source: "main.c",
    },
    {
      id: "mlx5-capabilities-refused",
      pattern: mlx5Line(/handle_hca_cap\w* failed|set_hca_c(?:ap|trl) failed/),
      check: "nic-driver",
      status: "warn",
      statusWhenWorking: "info",
      action: "configure",
      meaning: "its firmware refused the capabilities that the driver asked for",
      fix: "install a driver and firmware that belong together",
      source: "main.c",
    },
    {
      id: "mlx5-probe-failed",
      pattern:
        /mlx5_core(?:: probe of \S+| \S+ probe with driver \w+) failed with error (?<errno>-\d+)/,
      ends: ["mlx5-start-failed"],
      check: "nic-driver",
      status: "fail",
      statusWhenWorking: "info",
      action: "reboot",
      meaning: "mlx5_core could not start it (error {errno})",
      fix:
        "read the driver's lines before this one; if they name no cause, power-cycle the node, " +
        "and install a driver and firmware that belong together",
      source: "Linux's drivers/base/dd.c",
    },
    {
      // The driver prints the version whenever it starts the NIC. If that start fails, later lines say so.
      id: "mlx5-started",
      pattern: mlx5Line(/firmware version: \d|health recovery succeeded/),
      ends: [
        ...FIRMWARE_FAILURES,
        "mlx5-recovery-failed",
        "mlx5-health-issue",
        "mlx5-syndrome",
        "mlx5-start-failed",
        "mlx5-probe-failed",
        "mlx5-firmware-not-booted",
      ],
      status: "harmless",
      source: "main.c and health.c",
    },
    {
      id: "mlx5-hot",
      pattern: mlx5Line(/High temperature on sensors with bit set/),
      check: "nic-driver",
      status: "warn",
      action: "reseat",
      meaning: "it or its module is too hot",
      fix: "check the fans and the airflow over the NIC",
      source: "events.c",
    },
    {
      // This only warns, since the port may be a spare. `nic-port` fails a needed port that is down.
      id: "mlx5-cable-error",
      pattern: mlx5Line(
        /Port module event\[error\]: module \d+, Cable error, (?<reason>[\w ()/]{1,60})/,
      ),
      check: "nic-errors",
      status: "warn",
      statusWhenWorking: "info",
      action: "reseat",
      meaning: "its cable or module has an error: {reason}",
      fix: "reseat the cable; if the error stays, use another that the NIC supports",
      source: "events.c",
    },
    {
      id: "mlx5-cable-plugged",
      pattern: mlx5Line(/Port module event: module \d+, Cable plugged/),
      ends: ["mlx5-cable-error"],
      status: "harmless",
      source: "events.c",
    },
    {
      // The driver also prints this when the interface is opened, as at boot, and when the switch reboots.
      id: "mlx5-link-flaps",
      pattern: mlx5Line(/Link down/),
      minCount: 5,
      isOnlyForJobDevices: true,
      check: "nic-errors",
      status: "warn",
      action: "reseat",
      meaning: "its link went down",
      fix: "clean or replace the cable, then try another switch port",
      source: "en_main.c",
    },
    {
      id: "mlx5-send-timeout",
      pattern: mlx5Line(/TX timeout (?:detected|on queue)/),
      check: "nic-errors",
      status: "info",
      action: "none",
      meaning: "a send queue stalled, which pause frames from the network can also cause",
      fix: null,
      source: "en_main.c and en/reporter_tx.c",
    },
    {
      // Healthy machines print these at every boot.
      id: "mlx5-slot-power",
      pattern: mlx5Line(
        /Detected insufficient power on the PCIe slot|PCIe slot power capability was not advertised/,
      ),
      status: "harmless",
      source: "events.c",
    },
    {
      id: "mlx5-no-cable",
      pattern: mlx5Line(/Port module event: module \d+, Cable unplugged|query_mcia_reg failed/),
      status: "harmless",
      source: "events.c and port.c",
    },
    {
      // These only add detail to another message, or announce a step whose result is logged later.
      id: "mlx5-detail",
      pattern: mlx5Line(
        /assert_(?:var|exit_ptr|callra)|(?:raw )?fw_ver |hw_id 0x|irisc_index |ext_synd 0x|(?:time|rfr|crr|severity) \d|starting health recovery flow|handling bad device here|Waiting for FW |cmd\[\d+\]: \S+ (?:No done completion|(?:Async, )?recovered after timeout)/,
      ),
      status: "harmless",
      source: "health.c, main.c and cmd.c",
    },
  ],
};
