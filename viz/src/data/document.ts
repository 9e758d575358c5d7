// Tells which of tpusim's files some JSON is.
import { BadFile } from "./file";
import type { FunctionReport } from "./function_report";
import type { ModelReport } from "./model_report";
import { gaps, isObject, type JsonObject } from "./outline";
import { marks } from "./outlines.json";
import type { Report } from "./report";
import type { Run } from "./run";
import type { Sweep } from "./sweep";
import { Trace } from "./trace";
import type { TraceFile } from "./trace_format";

/** One of two runs that are compared. */
export interface Side {
  /** Of its file, if it came from one of its own. */
  name: string;
  report: Report;
}

export interface Comparison {
  sides: [Side, Side];
  headline?: string;
  differences?: { group: string; key: string; a: unknown; b: unknown }[];
}

export type Document =
  | ({ kind: "run" } & Run)
  | { kind: "function"; function: FunctionReport; runs: Run[] }
  | ({ kind: "comparison" } & Comparison)
  | { kind: "sweep"; sweep: Sweep<Report> }
  | { kind: "model"; report: ModelReport }
  | { kind: "model sweep"; sweep: Sweep<ModelReport> };

const newestFormat = 1;
const foreign = "is not a report, trace, sweep or comparison from tpusim.";

type Kind = keyof typeof marks;

/** A document that does not state its kind is known by the key that `marks` has for it. */
function kindOf(json: JsonObject): Kind {
  const kind = (Object.keys(marks) as Kind[]).find((each) =>
    "kind" in json ? json.kind === each : marks[each] in json,
  );
  if (kind) return kind;
  throw new BadFile(isObject(json.error) ? `holds only an error: ${String(json.error.message)}` : foreign);
}

function formatOf(json: JsonObject, kind: Kind): unknown {
  if (kind !== "trace") return json.format;
  if (isObject(json.metadata) && "tpusim_trace" in json.metadata) return json.metadata.tpusim_trace;
  throw new BadFile("is a trace from another program. Perfetto can open it.");
}

function check(json: JsonObject, kind: Kind): void {
  const format = formatOf(json, kind);
  if (typeof format !== "number") throw new BadFile(foreign);
  if (format > newestFormat) {
    throw new BadFile(
      `has format ${String(format)}, and this page knows ${String(newestFormat)}. Open it with a newer tpusim.`,
    );
  }
  const [gap] = gaps(json, kind);
  if (gap) throw new BadFile(`is not whole: it lacks ${gap}. Write it again.`);
}

function asFunction(report: FunctionReport): Document {
  const runs = report.reports.map((each, i) => {
    const file = report.traces?.[i];
    return { report: each, trace: file ? new Trace(file) : undefined };
  });
  return { kind: "function", function: report, runs };
}

function asSweep(sweep: Sweep<object>): Document {
  return sweep.points.some(({ report }) => report && "step_ms" in report)
    ? { kind: "model sweep", sweep: sweep as Sweep<ModelReport> }
    : { kind: "sweep", sweep: sweep as Sweep<Report> };
}

export function classify(json: unknown): Document {
  if (!isObject(json)) throw new BadFile(foreign);
  const kind = kindOf(json);
  check(json, kind);
  const checked: unknown = json;
  switch (kind) {
    case "trace":
      return {
        kind: "run",
        report: (checked as TraceFile).metadata.report ?? undefined,
        trace: new Trace(checked as TraceFile),
      };
    case "report":
      return { kind: "run", report: checked as Report };
    case "function":
      return asFunction(checked as FunctionReport);
    case "comparison":
      return { ...json, kind, sides: [json.a, json.b].map((report) => ({ name: "", report })) as [Side, Side] };
    case "model":
      return { kind, report: checked as ModelReport };
    case "sweep":
      return asSweep(checked as Sweep<object>);
  }
}
