// What a page has of one run: a report, a trace with its report, or after a fault a trace alone.
import { type StepPlace, stepOf } from "./place";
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

export function writerOf({ stage, step }: WrongElement): StepPlace | undefined {
  return step ? { stage: stage ?? undefined, indices: Object.values(step) } : undefined;
}

/** The step that faulted, or else those that wrote the worst elements, the worst first. */
export function blamedSteps(run: Run): StepPlace[] {
  const fault = faultOf(run);
  const steps = fault === undefined ? (run.report?.verification?.worst.map(writerOf) ?? []) : [stepOf(fault)];
  return steps.filter((step) => step !== undefined);
}
