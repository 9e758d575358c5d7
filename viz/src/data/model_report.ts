// The report of a model's step, as docs/models.md defines it.
import type { Note } from "./report";

export const hbmParts = ["parameters", "gradients", "optimizer", "activations", "cache"] as const;

export interface ModelKernel {
  name: string;
  pass: string;
  kernel: string;
  count: number;
  each_us: number;
  ms: number;
  share_of_peak: number;
  hbm_utilization: number;
  job: Partial<Record<"shape" | "tiling", Record<string, unknown>>>;
}

export interface Collective {
  name: string;
  collective: string;
  axis: string;
  bytes: number;
  count: number;
  exposed_ms: number;
  hidden_ms: number;
}

export interface RankedLayout {
  sharding: string;
  mesh: number[];
  step_ms: number | null;
  mfu: number | null;
  hbm_bytes_per_chip: number;
}

export interface LayerKind {
  layers: number;
  window: number | null;
  has_experts: boolean;
}

export interface Architecture {
  type: string;
  parameters: number;
  active_parameters?: number;
  layers: number;
  width: number;
  experts?: { count: number; chosen: number; width: number; shared_width: number } | null;
  layer_kinds?: LayerKind[];
}

export interface ModelReport {
  job: Record<string, unknown> & { max_step_ms?: number; chip_hour_price?: number };
  model: Architecture;
  slice: { name: string; modified: boolean; chips: number };
  sharding: string;
  mesh: number[];
  step_ms: number;
  compute_ms: number;
  exposed_ms: number;
  hidden_ms: number;
  mfu: number;
  model_flops: number;
  tokens: number;
  tokens_per_s: number;
  chip_hours_per_million_tokens?: number;
  price_per_million_tokens?: number | null;
  fast_enough?: boolean | null;
  loss_chunks?: number;
  kv_cache_bytes: number;
  hbm_bytes_per_chip: number;
  hbm: Record<`${(typeof hbmParts)[number] | "capacity"}_bytes`, number> & { usable_bytes?: number };
  host_bytes_per_chip?: number;
  kernels: ModelKernel[];
  collectives: Collective[];
  ranking: RankedLayout[];
  headline?: string;
  notes?: Note[];
  warnings: string[];
}
