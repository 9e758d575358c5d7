// The kernel calls of one Pallas function, as docs/viewer.md defines them.
import type { Report } from "./report";
import type { TraceFile } from "./trace_format";

/** A group of XLA's operations around the kernels. */
export interface Operation {
  name: string;
  kind: string;
  count?: number;
  time_us: number;
}

export interface FunctionReport {
  name?: string;
  time_us: number;
  total_us?: number | null;
  reports: Report[];
  traces?: (TraceFile | null)[];
  operations?: Operation[];
  untimed?: string[];
  warnings?: string[];
}
