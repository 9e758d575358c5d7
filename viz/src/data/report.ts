// The report of a run, as docs/report.md defines it.
import type { SourceLine } from "./place";
import type { SliceFigures } from "./slice_figures";

export const causes = [
  "mxu",
  "vpu",
  "eup",
  "xlu",
  "vmem",
  "latency",
  "scalar",
  "dma_issue",
  "dma_wait",
  "chip_wait",
] as const;
export type Cause = (typeof causes)[number];
export type CyclesByCause = Partial<Record<Cause, number>>;

export const units = ["mxu", "vpu", "eup", "xlu", "vmem", "scalar", "hbm"] as const;
export type Unit = (typeof units)[number];

export interface Traffic {
  read_bytes: number;
  write_bytes: number;
}

export interface TensorTraffic extends Traffic {
  type: string;
  role: string;
  bytes: number;
  least_bytes: number;
}

export interface VmemBuffer {
  name: string;
  type: string;
  copies: number;
  address: number;
  bytes: number;
}

export interface Vmem extends Traffic {
  buffers: VmemBuffer[];
  declared_bytes: number;
  spill_bytes: number;
  reserved_bytes: number;
  used_bytes: number;
  limit_bytes: number;
  capacity_bytes: number;
}

export interface Note {
  kind: string;
  level: "info" | "good" | "caution" | "bad";
  text: string;
}

export interface Verdict {
  headline: string;
  evidence?: string;
  remedy?: string;
}

export interface Figures {
  cycles: number;
  time_us: number;
  grid_steps: number;
  flops: number;
  share_of_peak: number;
  bound: Cause | "hbm";
  verdict?: Verdict;
  utilization: Record<Unit, number>;
  cycles_by_cause: CyclesByCause;
  hbm: Traffic & { least_bytes: number; transfers: number; tensors: Record<string, TensorTraffic> };
  vmem: Vmem;
}

export interface GridAxis {
  name: string;
  extent: number;
}

export interface StageFigures extends Figures {
  name: string;
  cores: number;
  grid: GridAxis[];
  start_cycle: number;
}

export interface Chip {
  name: string;
  modified: boolean;
  clock_ghz: number;
  cores: number;
  peak_flops_per_s: number;
  peak_hbm_bytes_per_s: number;
}

export interface LineCost {
  file: string;
  line: number;
  text: string;
  cycles: number;
  cycles_by_cause: CyclesByCause;
}

export interface WrongElement {
  output: string;
  index: number[];
  got: number | string;
  expected: number | string;
  /** Of the grid step that wrote it. Both are null if none did. On several chips, the step's first key is "chip". */
  stage: string | null;
  step: Record<string, number> | null;
}

/** From the first index to the last, which is included. */
export type IndexRange = [first: number, last: number];

export interface OutputVerification {
  passed: boolean;
  compared: number;
  wrong?: number;
  /** For each axis, the ranges that hold wrong elements. */
  wrong_ranges?: IndexRange[][];
}

export interface Verification {
  passed: boolean;
  text?: string;
  checked?: string;
  patterns?: string[];
  relative_l2_error: number;
  outputs: Record<string, OutputVerification>;
  worst: WrongElement[];
}

export interface Advice {
  values: Record<string, unknown>;
  time_us: number;
  gain: number;
  removes: { cause: Cause; cycles: number };
  tied: boolean;
  upstream_refusals: string[];
}

/** The run without one more cause, and the kind of change that removes it. */
export interface Headroom {
  text: string;
  change: string;
}

export interface Report extends Figures {
  kernel: string;
  job: Partial<Record<"shape" | "params" | "tiling", Record<string, unknown>>> & {
    chip?: unknown;
    split?: object;
  };
  timing_only: boolean;
  chip: Chip;
  /** If it ran on several chips. Its work and traffic are then summed over them. */
  slice?: SliceFigures;
  useful_flops: number;
  labels?: Partial<Record<Unit | Cause, string>>;
  notes?: Note[];
  stages: StageFigures[];
  lines?: LineCost[];
  advice?: Advice[];
  headroom?: Headroom[];
  trust?: { text: string };
  warnings: string[];
  /** One for each warning. `also` has the other lines that it is about. */
  warning_details?: { also: SourceLine[] }[];
  verification: Verification | null;
}

export function totalCycles(byCause: CyclesByCause): number {
  return causes.reduce((sum, cause) => sum + (byCause[cause] ?? 0), 0);
}

/** The causes worth listing for these runs. Most runs on one chip cannot wait for another core. */
export function causesOf(reports: Report[]): Cause[] {
  const mayWait = reports.some(({ slice, cycles_by_cause }) => slice ?? cycles_by_cause.chip_wait);
  return causes.filter((cause) => mayWait || cause !== "chip_wait");
}

export function addCycles(a: CyclesByCause, b: CyclesByCause): CyclesByCause {
  return Object.fromEntries(causes.map((cause) => [cause, (a[cause] ?? 0) + (b[cause] ?? 0)]));
}

/** The cycles in which the core only waited. */
export function stallCycles(byCause: CyclesByCause): number {
  return (byCause.latency ?? 0) + (byCause.dma_wait ?? 0) + (byCause.chip_wait ?? 0);
}

export function movedBytes(traffic: Traffic): number {
  return traffic.read_bytes + traffic.write_bytes;
}

export function isWrong({ verification }: Report): boolean {
  return verification?.passed === false;
}

/** The figures that a job's `chip` overrides, by dotted key, as in "chip.hbm.bandwidth_gb_per_s". */
export function chipOverrides(chip: unknown, path = "chip"): Record<string, unknown> {
  if (typeof chip !== "object" || chip === null) return path === "chip" ? {} : { [path]: chip };
  const figures = Object.entries(chip).filter(([key]) => !["base", "name", "format", "description"].includes(key));
  return Object.fromEntries(figures.flatMap(([key, value]) => Object.entries(chipOverrides(value, `${path}.${key}`))));
}

export function chipName(chip: Pick<Chip, "name" | "modified">): string {
  return chip.modified ? `${chip.name} (modified)` : chip.name;
}
