// What the Sweep view needs to know about the things that were swept.
import { movedBytes, type Note, type Report } from "../data/report";
import type { Point } from "../data/sweep";
import { problems } from "../problems";
import { summaryView } from "../summary/summary";
import type { Child } from "../ui/dom";
import { bytes, duration, percent, setting } from "../ui/format";
import { type Term, terms } from "../ui/glossary";
import { boundName, runNotes } from "../words";

export interface Metric<R> {
  term: Term;
  of: (report: R) => number;
  format: (value: number) => string;
  higherIsBetter?: boolean;
}

export interface Subject<R> {
  /** Ranks the points. */
  goal: Metric<R>;
  time: Metric<R>;
  space: Metric<R>;
  others: Metric<R>[];
  /** Plotted against a swept key. */
  trends: Metric<R>[];
  /** Set if the goal is a cost. `limit` is the most `time` that a point may take, if it has a limit. */
  serving?: { limit: (report: R) => number | undefined; isTooSlow: (report: R) => boolean };
  title: (report: R) => string;
  bound?: (report: R) => string;
  notes: (report: R) => Note[];
  warnings: (report: R) => string[];
  summary: (report: R) => Child;
}

const runTime: Metric<Report> = { term: terms.time, of: (report) => report.time_us, format: duration };

export const kernelSubject: Subject<Report> = {
  goal: runTime,
  time: runTime,
  space: { term: terms.vmem, of: (report) => report.vmem.used_bytes, format: bytes },
  others: [
    { term: terms.traffic, of: (report) => movedBytes(report.hbm), format: bytes },
    { term: terms.peak, of: (report) => report.share_of_peak, format: percent, higherIsBetter: true },
  ],
  trends: [],
  title: (report) => report.kernel,
  bound: boundName,
  notes: runNotes,
  warnings: (report) => report.warnings,
  summary: (report) => [problems({ report }), summaryView(report)],
};

export function metricsOf<R>({ time, space, others }: Subject<R>): Metric<R>[] {
  return [time, space, ...others];
}

export function isTooSlow<R>({ report }: Point<R>, { serving }: Subject<R>): boolean {
  return !!report && !!serving?.isTooSlow(report);
}

export function statusName({ status }: Point<unknown>): string {
  return status.replaceAll("_", " ");
}

export function pointTip<R>(point: Point<R>, subject: Subject<R>): string {
  const { report } = point;
  const values = Object.entries(point.values).map(([key, value]) => `${key} = ${setting(value)}`);
  const outcome = report
    ? metricsOf(subject).map(({ term, of, format }) => `${term.name}: ${format(of(report))}`)
    : [`${statusName(point)}: ${point.reason ?? ""}`];
  return [...values, "", ...outcome, ...(isTooSlow(point, subject) ? ["Too slow"] : [])].join("\n");
}
