// The grid steps of a trace, each with the DMAs that it started and the waits that it sat through.
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { bytes, count, counted } from "../ui/format";
import { type Term, terms, type workTerms } from "../ui/glossary";

export interface Step {
  slice: Slice;
  stage: number;
  indices: number[];
  /** Its indices, as the address holds them: "0,1,2". */
  id: string;
  work: keyof typeof workTerms;
  cycles: number;
  waited: number;
  transfers: Slice[];
  fetchedBytes: number;
}

export interface Measure {
  term: Term;
  of: (step: Step) => number;
  format: (value: number) => string;
  /** Short enough for a cell. */
  label: (value: number) => string;
}

const inCycles = { format: (value: number) => counted(value, "cycle"), label: count };
export const measures: Measure[] = [
  { term: terms.cycles, of: (step) => step.cycles, ...inCycles },
  { term: terms.waited, of: (step) => step.waited, ...inCycles },
  { term: terms.fetched, of: (step) => step.fetchedBytes, format: bytes, label: bytes },
];

export function gridSteps(trace: Trace): Step[] {
  return trace.ofKind("steps").flatMap((track) => {
    const dmas = trace.beside(track.slice(0), "dma");
    return track.events.map(({ args, cat }, index) => {
      const slice = track.slice(index);
      const stage = trace.stageAt(slice.start);
      // A pipeline starts its first reads before any step, so the stage's first step takes them. What precedes the
      // first step of a window belongs to steps that were left out.
      const opensWindow = index === 0 && args.number !== 0;
      const from = opensWindow ? slice.start : Math.max(trace.startOfStage(stage), track.end[index - 1] ?? 0);
      const transfers = dmas?.startingIn(from, slice.end) ?? [];
      return {
        slice,
        stage,
        indices: args.indices ?? [],
        id: args.indices?.join() ?? "",
        work: cat as Step["work"],
        cycles: slice.end - slice.start,
        waited: args.waited ?? 0,
        transfers,
        fetchedBytes: transfers.reduce((sum, { event }) => sum + (event.cat === "read" ? event.args.bytes! : 0), 0),
      };
    });
  });
}

export function waitsOf(trace: Trace, { slice }: Step): Slice[] {
  const causes = trace.beside(slice, "causes")?.startingIn(slice.start, slice.end) ?? [];
  return causes.filter(({ event }) => event.args.dma !== undefined);
}
