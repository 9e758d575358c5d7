// A sweep, as docs/sweeps.md defines it. Its points' reports are all of kernels or all of models.
import type { Note } from "./report";

export interface PasteLine {
  label?: string;
  text: string;
}

export interface Point<Report> {
  values: Record<string, unknown>;
  status: string;
  reason?: string;
  report?: Report | null;
  pareto?: boolean;
  tied?: boolean;
  gain?: number | null;
  upstream_call?: string;
  paste_lines?: PasteLine[];
  upstream_refusals?: string[];
  /** The size that a block was cut down to, by dotted key. */
  clamped?: Record<string, number>;
  verification_error?: { kind: string; message: string };
}

/** The points that differ only in choices such as tiling or sharding. */
export interface Group<Report> {
  values: Record<string, unknown>;
  best?: Point<Report> | null;
  best_upstream?: Point<Report> | null;
  notes?: Note[];
}

export interface Sweep<Report> {
  headline?: string;
  /** The key of the reports' figure that picks the best of all points. */
  ranked_by?: string;
  notes?: Note[];
  points: Point<Report>[];
  best?: Point<Report> | null;
  groups?: Group<Report>[];
}
