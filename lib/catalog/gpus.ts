/** The table of GPU products: how to recognise each, and how it is wired. */
import { VENDOR } from "../base/pci_ids.ts";

export interface GpuProduct {
  readonly name: string;
  readonly vendorId: number;
  readonly ids: readonly number[];
  /** Recognises the product in NVML's and pci.ids' names, for sources that have no ids. */
  readonly pattern: RegExp;
  /** Major × 10 + minor. */
  readonly capability?: number;
  /** The memory of a data-centre GPU whose BAR1 is meant to cover all of it. */
  readonly bar1Gib?: number;
  readonly nvlink?: NvlinkWiring;
  /** The GPU shares a package or a coherent link with the CPU. */
  readonly c2c?: true;
  /** The rate of that link, one way. */
  readonly c2cGbytesPerSec?: number;
  /** A GPU on C2C that has a real PCIe link as well. On the others, that link is a placeholder. */
  readonly alsoPcie?: true;
  /** The driver offers no peer-to-peer over PCIe. */
  readonly noPeerAccess?: true;
  /** AMD's compiler target. */
  readonly gfx?: string;
  /** GB/s one way: of one link, at most between two GPUs, and at most out of one package. */
  readonly xgmi?: { readonly link?: number; readonly pair: number; readonly total: number };
  /** Its NVLinks lead to the switch trays of a rack. */
  readonly isRackTray?: true;
}

interface NvlinkWiring {
  /** `board`: the links are always wired. `bridge`: only when bridges are fitted. */
  readonly by: "board" | "bridge";
  /** The links of a healthy GPU, or `null` where the number is unconfirmed, so that no check uses it. */
  readonly links: number | null;
  /** The data sheet's number, where `links` is `null`. It never makes a check fail. */
  readonly published?: number;
  /** The links that one bridge carries. */
  readonly perBridge?: number;
}

const board = (links: number | null, published?: number) =>
  ({ nvlink: { by: "board", links, published } }) as const;
const bridged = (links: number | null, perBridge?: number) =>
  ({ nvlink: { by: "bridge", links, perBridge } }) as const;

const meshOfEight = (link: number) => ({ link, pair: link, total: 7 * link });

type Extras = Omit<GpuProduct, "name" | "vendorId" | "ids" | "pattern">;
type Row = readonly [name: string, ids: readonly number[], pattern: RegExp, Extras];

// Ids: NVIDIA's open-gpu-kernel-modules README, and pci.ids before Turing. Capabilities: NVIDIA's
// "CUDA GPU Compute Capability" pages. The first pattern that matches wins.
// deno-fmt-ignore
const NVIDIA: readonly Row[] = [
  ["Tesla K80", [0x102d], /\bK80\b/, { capability: 37 }],
  ["Tesla M40", [0x17fd], /\bM40\b/, { capability: 52 }],
  ["Tesla M60", [0x13f2], /\bM60\b/, { capability: 52 }],
  ["Tesla P100-SXM2", [0x15f9], /\bP100.SXM/, { capability: 60, ...board(4) }],
  ["Tesla P100-PCIE", [0x15f7, 0x15f8], /\bP100.PCI/i, { capability: 60 }],
  ["Tesla P40", [0x1b38], /\bP40\b/, { capability: 61 }],
  ["Tesla P4", [0x1bb3], /\bP4\b/, { capability: 61 }],
  ["NVIDIA GeForce GTX 1080 Ti", [0x1b06], /GTX 1080 Ti/, { capability: 61 }],
  ["Tesla V100-SXM2-32GB", [0x1db5], /\bV100.SXM2.32/, { capability: 70, ...board(6) }],
  ["Tesla V100-SXM2-16GB", [0x1db1], /\bV100.SXM2/, { capability: 70, ...board(6) }],
  ["Tesla V100-SXM3-32GB", [0x1db8], /\bV100.SXM3/, { capability: 70, ...board(6) }],
  ["Tesla V100S-PCIE-32GB", [0x1df6], /\bV100S\b/, { capability: 70 }],
  ["Tesla V100-PCIE-32GB", [0x1db6], /\bV100.PCIE.32/i, { capability: 70 }],
  ["Tesla V100-PCIE-16GB", [0x1db4], /\bV100.PCIE/i, { capability: 70 }],
  ["Tesla T4", [0x1eb8], /\bT4\b/, { capability: 75 }],
  ["Quadro RTX 6000/8000", [0x1e30, 0x1e78], /Quadro RTX [68]000/, { capability: 75, ...bridged(null) }],
  ["NVIDIA GeForce RTX 2080 Ti", [0x1e04, 0x1e07], /RTX 2080 Ti/, { capability: 75, ...bridged(null) }],
  ["NVIDIA A100-SXM4-80GB", [0x20b2], /\bA100.SXM4?.80/, { capability: 80, bar1Gib: 80, ...board(12) }],
  ["NVIDIA A100-SXM-64GB", [0x20b3], /\bA100.SXM4?.64/, { capability: 80, bar1Gib: 64, ...board(null, 12) }],
  ["NVIDIA PG506-232", [0x20b6], /\bPG506-232\b/, { capability: 80, ...board(null, 12) }],
  ["NVIDIA A100-SXM4-40GB", [0x20b0], /\bA100.SXM/, { capability: 80, bar1Gib: 40, ...board(12) }],
  ["NVIDIA A100 80GB PCIe", [0x20b5], /\bA100 (80GB PCIe|PCIe 80)/, { capability: 80, bar1Gib: 80, ...bridged(12, 4) }],
  ["NVIDIA A100-PCIE-40GB", [0x20f1], /\bA100.PCIE/i, { capability: 80, bar1Gib: 40, ...bridged(12, 4) }],
  ["NVIDIA A800-SXM4", [0x20bd, 0x20f3], /\bA800.SXM/, { capability: 80, bar1Gib: 40, ...board(null, 8) }],
  ["NVIDIA A800 PCIe", [0x20f5, 0x20f6], /\bA800\b/, { capability: 80, ...bridged(null) }],
  ["NVIDIA AX800", [0x20fd], /\bAX800\b/, { capability: 80, ...bridged(null) }],
  ["NVIDIA A30", [0x20b7], /\bA30\b/, { capability: 80, bar1Gib: 24, ...bridged(null) }],
  ["NVIDIA A40", [0x2235], /\bA40\b/, { capability: 86, bar1Gib: 48, ...bridged(4, 4) }],
  ["NVIDIA A10", [0x2236], /\bA10\b/, { capability: 86, bar1Gib: 24 }],
  ["NVIDIA A10G", [0x2237], /\bA10G\b/, { capability: 86 }],
  ["NVIDIA A2 / A16", [0x25b6], /\bA(2|16)\b/, { capability: 86 }],
  ["NVIDIA RTX A6000", [0x2230], /RTX A6000/, { capability: 86, ...bridged(4, 4) }],
  ["NVIDIA RTX A5000", [0x2231], /RTX A5000\]?$/, { capability: 86, ...bridged(null) }],
  ["NVIDIA RTX A4000", [0x24b0], /RTX A4000/, { capability: 86 }],
  ["NVIDIA GeForce RTX 3090 Ti", [0x2203], /RTX 3090 Ti/, { capability: 86, ...bridged(4, 4) }],
  ["NVIDIA GeForce RTX 3090", [0x2204], /RTX 3090/, { capability: 86, ...bridged(4, 4) }],
  ["NVIDIA L4", [0x27b8], /\bL4\b/, { capability: 89, bar1Gib: 24 }],
  ["NVIDIA L2", [0x27b6], /\bL2\b/, { capability: 89 }],
  ["NVIDIA L40", [0x26b5], /\bL40\b/, { capability: 89, bar1Gib: 48 }],
  ["NVIDIA L40S", [0x26b9], /\bL40S\b/, { capability: 89, bar1Gib: 48 }],
  ["NVIDIA L20", [0x26ba], /\bL20\b/, { capability: 89 }],
  ["NVIDIA RTX 6000 Ada Generation", [0x26b1], /RTX 6000 Ada/, { capability: 89 }],
  ["NVIDIA GeForce RTX 4090 D", [0x2685], /RTX 4090 ?D\b/, { capability: 89, noPeerAccess: true }],
  ["NVIDIA GeForce RTX 4090", [0x2684], /RTX 4090/, { capability: 89, noPeerAccess: true }],
  ["NVIDIA H100 PCIe", [0x2331], /\bH100 PCIe/, { capability: 90, bar1Gib: 80, ...bridged(null) }],
  ["NVIDIA H100 NVL", [0x2321], /\bH100( NVL|L\b)/, { capability: 90, bar1Gib: 94, ...bridged(null) }],
  ["NVIDIA H100 80GB HBM3", [0x2330], /\bH100 (SXM5 )?80GB/, { capability: 90, bar1Gib: 80, ...board(18) }],
  ["NVIDIA H100", [0x2339], /\bH100\b/, { capability: 90, bar1Gib: 80, ...board(18) }],
  ["NVIDIA H200 NVL", [0x233b], /\bH200 NVL/, { capability: 90, bar1Gib: 141, ...bridged(null) }],
  ["NVIDIA H200", [0x2335], /\bH200\b/, { capability: 90, bar1Gib: 141, ...board(18) }],
  ["NVIDIA H800 PCIe", [0x2322], /\bH800 PCIe/, { capability: 90, bar1Gib: 80, ...bridged(null) }],
  ["NVIDIA H800 NVL", [0x233a], /\bH800( NVL|L\b)/, { capability: 90, bar1Gib: 94, ...bridged(null) }],
  ["NVIDIA H800", [0x2324], /\bH800\b/, { capability: 90, bar1Gib: 80, ...board(8) }],
  ["NVIDIA H20", [0x2329, 0x232c, 0x230e], /\bH20\b/, { capability: 90, bar1Gib: 96, ...board(18) }],
  ["NVIDIA GH200", [0x2342, 0x2348], /\bGH200\b/, { capability: 90, c2c: true, c2cGbytesPerSec: 450, nvlink: { by: "bridge", links: null, published: 18 } }],
  ["NVIDIA B200", [0x2901], /\bB200\b/, { capability: 100, bar1Gib: 180, ...board(18) }],
  ["NVIDIA GB200", [0x2941], /\bGB200\b/, { capability: 100, c2c: true, alsoPcie: true, isRackTray: true, ...board(18) }],
  ["NVIDIA B300", [0x3182], /\bB300\b/, { capability: 103, bar1Gib: 180, ...board(18) }],
  ["NVIDIA GB300", [0x31c2], /\bGB300\b/, { capability: 103, c2c: true, alsoPcie: true, isRackTray: true, ...board(18) }],
  ["NVIDIA RTX PRO 6000 Blackwell Server Edition", [0x2bb5], /RTX PRO 6000.*Server/, { capability: 120 }],
  ["NVIDIA RTX PRO 6000 Blackwell Max-Q", [0x2bb4], /RTX PRO 6000.*Max-Q/, { capability: 120 }],
  ["NVIDIA RTX PRO 6000 Blackwell Workstation Edition", [0x2bb1], /RTX PRO 6000/, { capability: 120 }],
  ["NVIDIA RTX 6000D", [0x2bb9], /RTX 6000D\b/, { capability: 120 }],
  ["NVIDIA GeForce RTX 5090 D v2", [0x2b8c], /RTX 5090 ?D v2/i, { capability: 120, noPeerAccess: true }],
  ["NVIDIA GeForce RTX 5090 D", [0x2b87], /RTX 5090 ?D\b/, { capability: 120, noPeerAccess: true }],
  ["NVIDIA GeForce RTX 5090", [0x2b85], /RTX 5090/, { capability: 120, noPeerAccess: true }],
  ["NVIDIA GB10", [0x2e12], /\bGB10\b/, { capability: 121, c2c: true }],
];

// Ids: pci.ids and KFD dumps. Link rates: the amdgpu driver and AMD's data sheets.
// deno-fmt-ignore
const AMD: readonly Row[] = [
  ["AMD Instinct MI50", [0x66a1], /\bMI50\b/, { gfx: "gfx906" }],
  ["AMD Instinct MI100", [0x738c, 0x738e], /\bMI100\b/, { gfx: "gfx908", xgmi: { link: 46, pair: 46, total: 138 } }],
  ["AMD Instinct MI210", [0x740f], /\bMI210\b/, { gfx: "gfx90a", xgmi: { link: 50, pair: 150, total: 150 } }],
  ["AMD Instinct MI250X/MI250", [0x740c], /\bMI250\b/, { gfx: "gfx90a", xgmi: { link: 50, pair: 200, total: 300 } }],
  ["AMD Instinct MI250X", [0x7408], /\bMI250X\b/, { gfx: "gfx90a", xgmi: { link: 50, pair: 200, total: 300 } }],
  ["AMD Instinct MI300A", [0x74a0], /\bMI300A\b/, { gfx: "gfx942", c2c: true, xgmi: { pair: 128, total: 384 } }],
  ["AMD Instinct MI300X VF", [0x74b5], /\bMI300X VF\b/, { gfx: "gfx942", xgmi: meshOfEight(64) }],
  ["AMD Instinct MI300X", [0x74a1], /\bMI300X\b/, { gfx: "gfx942", xgmi: meshOfEight(64) }],
  ["AMD Instinct MI308X", [0x74a2], /\bMI308X\b/, { gfx: "gfx942" }],
  ["AMD Instinct MI325X", [0x74a5], /\bMI325X\b/, { gfx: "gfx942", xgmi: meshOfEight(64) }],
  ["AMD Instinct MI350X", [0x75a0], /\bMI350X\b/, { gfx: "gfx950", xgmi: meshOfEight(76.8) }],
  ["AMD Instinct MI355X", [0x75a3], /\bMI355X\b/, { gfx: "gfx950", xgmi: meshOfEight(76.8) }],
];

export const GPUS_PER_BOARD = 8;
export const GPUS_PER_TRAY = 4;

/** The device ids of the NVSwitches on V100, A100 and H100 boards. Source: pci.ids. */
export const NVSWITCH_IDS: readonly number[] = [0x1ac2, 0x1af1, 0x22a3];

const products = (vendorId: number, rows: readonly Row[]): GpuProduct[] =>
  rows.map(([name, ids, pattern, extras]) => ({ name, vendorId, ids, pattern, ...extras }));

export const GPU_PRODUCTS = [...products(VENDOR.nvidia, NVIDIA), ...products(VENDOR.amd, AMD)];

/** A laptop's GPU has the name of a desktop card, but is a different product. */
const LAPTOP_NAME = /Laptop|Mobile|Max-Q Design/;

/** Older laptop GPUs have an M in the name, as `GP107M` and `GTX 960M` do, or are of the MX series. */
const OLDER_LAPTOP_NAME = /\b(?:(?:G[A-Z]|TU|AD)\d{3}[A-Z]{0,2}M|\d{3,4}MX?|MX ?\d{3})\b/;

export const isLaptopGpu = (model: string | null): boolean =>
  model !== null && (LAPTOP_NAME.test(model) || OLDER_LAPTOP_NAME.test(model));

/** Names come from the input. Cutting them to this length bounds the time that patterns take. */
export const MAX_MODEL_LENGTH = 200;

/** What an input says about a device's identity. Some inputs have only ids, and some only a name. */
export interface ProductIds {
  readonly vendorId?: number | null;
  readonly deviceId?: number | null;
  readonly model?: string | null;
}

/** The compute capabilities of NVIDIA's GPUs with HBM, all of which ship with ECC on. */
export const CAPABILITIES_WITH_ECC_ON: readonly number[] = [60, 70, 80, 90, 100, 103];

/** Matches by device id when there is one, even an unknown one. Otherwise matches by name. */
export function findGpuProduct({ vendorId, deviceId, model }: ProductIds): GpuProduct | null {
  const name = !model || LAPTOP_NAME.test(model) ? "" : model.slice(0, MAX_MODEL_LENGTH);
  return GPU_PRODUCTS.find((product) =>
    (vendorId ?? product.vendorId) === product.vendorId &&
    (typeof deviceId === "number" ? product.ids.includes(deviceId) : product.pattern.test(name))
  ) ?? null;
}
