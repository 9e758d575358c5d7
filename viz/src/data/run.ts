// What a page has of one run: a report, a trace with its report, or after a fault a trace alone.
import { momentOf, type StepPlace } from "./place";
import type { Report, WrongElement } from "./report";
import type { Trace } from "./trace";

export interface Run {
  report?: Report | undefined;
  trace?: Trace | undefined;
}

export function faultOf({ trace }: Run): string | undefined {
  return trace?.metadata.error ?? undefined;
}

export function warningsOf({ report, trace }: Run): string[] {
  return report?.warnings ?? trace?.metadata.warnings ?? [];
}

export function writerOf({ stage, step }: WrongElement, { slice }: Report): StepPlace | undefined {
  if (!step) return undefined;
  const indices = Object.values(step);
  return { stage: stage ?? undefined, chip: slice && indices.shift(), indices };
}

/** The step that faulted, or else those that wrote the worst elements, the worst first. */
export function blamedSteps(run: Run): StepPlace[] {
  const fault = faultOf(run);
  const { report } = run;
  const writers = report?.verification?.worst.map((element) => writerOf(element, report)) ?? [];
  const steps = fault === undefined ? writers : [momentOf(fault)];
  return steps.filter((step) => step !== undefined);
}
