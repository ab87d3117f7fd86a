/** What DKMS and NVIDIA's installer print when they cannot build or load the driver's module. */
import type { Speaker } from "./message.ts";
import { WRONG_SETUP } from "./nvidia_load.ts";

export const INSTALLERS: Speaker = {
  prefix: /Error! |ERROR: /,
  isUserProgram: true,
  isAboutNvidia: true,
  messages: [
    {
      ...WRONG_SETUP,
      id: "module-build-failed",
      pattern: /Consult (?<log>\/var\/lib\/dkms\/nvidia[\w./-]{1,60}make\.log)/,
      meaning: "NVIDIA's module could not be built for this kernel",
      fix: "read {log}; a newer kernel usually needs a newer driver",
      source: "seen in logs of DKMS",
    },
    {
      ...WRONG_SETUP,
      id: "installer-could-not-load",
      pattern:
        /ERROR: Unable to load the (?:kernel module 'nvidia[\w-]*\.ko'|'nvidia[\w-]*' kernel module)/,
      isSymptom: true,
      meaning: "NVIDIA's installer built a module that did not load",
      fix:
        "read the end of /var/log/nvidia-installer.log and the NVRM lines in dmesg, which say why",
      source: "seen in logs of nvidia-installer",
    },
  ],
};
