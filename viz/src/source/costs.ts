// The cycles of each source line, in one stage or in the whole run.
import { lineKey, type SourceLine } from "../data/place";
import { addCycles, type CyclesByCause, totalCycles } from "../data/report";
import type { Run } from "../data/run";
import type { InstructionId, Trace } from "../data/trace";

export interface Cost extends SourceLine {
  cycles: number;
  cycles_by_cause: CyclesByCause;
}

export function sourceFiles({ report, trace }: Run): string[] {
  return [
    ...new Set([...Object.keys(trace?.metadata.sources ?? {}), ...(report?.lines ?? []).map(({ file }) => file)]),
  ];
}

/** The costliest first. Only a trace tells the stages apart. */
export function lineCosts({ report, trace }: Run, stage: number | undefined): Cost[] {
  const costs = new Map<string, Cost>();
  const listing = stage === undefined ? undefined : trace?.metadata.stages[stage];
  for (const { file, line, cycles_by_cause } of listing?.code ?? report?.lines ?? []) {
    const sum = addCycles(costs.get(lineKey({ file, line }))?.cycles_by_cause ?? {}, cycles_by_cause);
    costs.set(lineKey({ file, line }), { file, line, cycles: totalCycles(sum), cycles_by_cause: sum });
  }
  return [...costs.values()].sort((a, b) => b.cycles - a.cycles);
}

/** Those of one stage or of all, the costliest first. */
export function instructionsOf(trace: Trace, { file, line }: SourceLine, only: number | undefined): InstructionId[] {
  const cycles = (id: InstructionId) => totalCycles(trace.instruction(id)!.cycles_by_cause);
  return trace.metadata.stages
    .flatMap(({ code }, stage) =>
      code.flatMap((each, pc) => (each.file === file && each.line === line ? { stage, pc } : [])),
    )
    .filter(({ stage }) => stage === (only ?? stage))
    .sort((a, b) => cycles(b) - cycles(a));
}
