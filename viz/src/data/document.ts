// Tells which of tpusim's files some JSON is.
import { BadFile } from "./file";
import type { ModelReport } from "./model_report";
import { type Report, units } from "./report";
import type { Sweep } from "./sweep";
import { Trace } from "./trace";
import type { TraceFile } from "./trace_format";

export interface Run {
  /** Of its file, if it came from one of its own. */
  name: string;
  report: Report;
}

export type Document =
  | { kind: "run"; report: Report | undefined; trace: Trace | undefined }
  | { kind: "comparison"; runs: [Run, Run] }
  | { kind: "sweep"; sweep: Sweep<Report> }
  | { kind: "model"; report: ModelReport }
  | { kind: "model sweep"; sweep: Sweep<ModelReport> };

type JsonObject = Record<string, unknown>;

const newestFormat = 1;
const foreign = "is not a report, trace, sweep or comparison from tpusim.";

const reportNumbers = [
  ...[
    "cycles",
    "time_us",
    "grid_steps",
    "flops",
    "share_of_peak",
    "chip.peak_flops_per_s",
    "chip.peak_hbm_bytes_per_s",
  ],
  ...["read", "write", "least"].map((name) => `hbm.${name}_bytes`),
  ...["read", "write", "used", "limit"].map((name) => `vmem.${name}_bytes`),
  ...units.map((unit) => `utilization.${unit}`),
];

function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function checkFormat(format: unknown): void {
  if (typeof format !== "number") throw new BadFile(foreign);
  if (format > newestFormat) {
    throw new BadFile(
      `has format ${String(format)}, and this page knows ${String(newestFormat)}. Open it with a newer tpusim.`,
    );
  }
}

function asReport(json: unknown): Report {
  if (!isObject(json)) throw new BadFile(foreign);
  checkFormat(json.format);
  const valueAt = (path: string) =>
    path.split(".").reduce<unknown>((value, key) => isObject(value) && value[key], json);
  const missing = reportNumbers.find((path) => typeof valueAt(path) !== "number");
  if (missing) throw new BadFile(`is a report that lacks the number ${missing}. Write it again.`);
  return json as unknown as Report;
}

function asTrace(json: JsonObject): Document {
  if (!isObject(json.metadata) || !("tpusim_trace" in json.metadata)) {
    throw new BadFile("is a trace from another program. Perfetto can open it.");
  }
  checkFormat(json.metadata.tpusim_trace);
  const report = json.metadata.report ? asReport(json.metadata.report) : undefined;
  return { kind: "run", report, trace: new Trace(json as unknown as TraceFile) };
}

function asSweep(sweep: Sweep<object>): Document {
  return sweep.points.some(({ report }) => report && "step_ms" in report)
    ? { kind: "model sweep", sweep: sweep as Sweep<ModelReport> }
    : { kind: "sweep", sweep: sweep as Sweep<Report> };
}

export function classify(json: unknown): Document {
  if (!isObject(json)) throw new BadFile(foreign);
  if (Array.isArray(json.traceEvents)) return asTrace(json);
  if (isObject(json.error)) throw new BadFile(`holds only an error: ${String(json.error.message)}`);
  checkFormat(json.format);

  if ("cycles_by_cause" in json) return { kind: "run", report: asReport(json), trace: undefined };
  if ("step_ms" in json) return { kind: "model", report: json as unknown as ModelReport };
  if (Array.isArray(json.points)) return asSweep(json as unknown as Sweep<object>);
  if ("a" in json && "b" in json) {
    const run = (report: unknown) => ({ name: "", report: asReport(report) });
    return { kind: "comparison", runs: [run(json.a), run(json.b)] };
  }
  throw new BadFile(foreign);
}
