/** All programs whose messages are recognised in a node's logs, and all of their rows. */
import { AMDGPU } from "./amdgpu.ts";
import { FABRIC_MANAGER } from "./fabric_manager.ts";
import { GRIDD } from "./gridd.ts";
import { INSTALLERS } from "./installers.ts";
import { KERNEL } from "./kernel.ts";
import type { Message, Speaker } from "./message.ts";
import { MLX5 } from "./mlx5.ts";
import { MODPROBE } from "./modprobe.ts";
import { NVIDIA } from "./nvidia.ts";

export const SPEAKERS: readonly Speaker[] = [
  NVIDIA,
  AMDGPU,
  MLX5,
  KERNEL,
  FABRIC_MANAGER,
  GRIDD,
  INSTALLERS,
  MODPROBE,
];

export const MESSAGES: readonly (Message & { readonly speaker: Speaker })[] = SPEAKERS.flatMap(
  (speaker) => speaker.messages.map((row) => ({ ...row, speaker })),
);
