// A trace file, as docs/viewer.md defines it.
import type { CyclesByCause, GridAxis, Report, Unit } from "./report";

export interface EventArgs {
  // of tracks
  name?: string;
  kind?: string;
  lane?: number;
  // of code
  pc?: number;
  line?: string;
  causes?: CyclesByCause;
  busy?: Partial<Record<Unit, number>>;
  // of grid steps
  number?: number;
  indices?: number[];
  flops?: number;
  waited?: number;
  // of DMAs and waits
  dma?: number;
  tensor?: string;
  block?: string;
  shape?: number[];
  bytes?: number;
  startup?: number;
  remote?: boolean;
  // of sends
  from?: number;
  to?: number;
}

export interface TraceEvent {
  ph: string;
  pid: number;
  tid: number;
  name: string;
  cat: string;
  ts: number;
  dur: number;
  args: EventArgs;
}

export interface Instruction {
  text: string;
  labels?: string[];
  file: string;
  line: number;
  cycles_by_cause: CyclesByCause;
}

export interface StageListing {
  name: string;
  grid: GridAxis[];
  code: Instruction[];
}

export interface TraceMetadata {
  tpusim_trace: number;
  kernel: string;
  clock_ghz: number;
  windowed: boolean;
  max_events: number;
  stopped_at: number | null;
  tensors: Record<string, number[]>;
  /** Of each tensor that is split: by chip, where its share begins in the whole. */
  origins?: Partial<Record<string, number[][]>>;
  stages: StageListing[];
  sources: Record<string, string>;
  report: Report | null;
  error: string | null;
  warnings?: string[];
}

export interface TraceFile {
  traceEvents: TraceEvent[];
  metadata: TraceMetadata;
}
