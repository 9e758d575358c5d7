// The grid steps of a trace, each with the DMAs that it started and the waits that it sat through.
import { isWait, type Trace } from "../data/trace";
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
  waits: Slice[];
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
const cyclesForChips = ({ waits }: Step) =>
  waits.reduce((sum, { event, start, end }) => sum + (event.cat === "chip_wait" ? end - start : 0), 0);
const forChips: Measure = { term: terms.waitedForChips, of: cyclesForChips, ...inCycles };
const measures: Measure[] = [
  { term: terms.cycles, of: (step) => step.cycles, ...inCycles },
  { term: terms.waited, of: (step) => step.waited, ...inCycles },
  forChips,
  { term: terms.fetched, of: (step) => step.fetchedBytes, format: bytes, label: bytes },
];

export function measuresOf({ chips }: Trace): Measure[] {
  return measures.filter((measure) => chips > 1 || measure !== forChips);
}

/** What another chip's DMA writes is on this core's track, but no step here started it. */
const isReceived = ({ event }: Slice) => event.args.remote === true && event.cat === "write";
const isFetch = ({ event }: Slice) => event.cat === "read" && !event.args.remote;

export function gridSteps(trace: Trace, chip: number): Step[] {
  return trace.ofKind("steps", chip).flatMap((track) => {
    const [dmas, causes] = ["dma", "causes"].map((kind) => trace.beside(track.slice(0), kind));
    return track.events.map(({ args, cat }, index) => {
      const slice = track.slice(index);
      const stage = trace.stageAt(slice.start);
      // A pipeline starts its first reads before any step, so the stage's first step takes them. What precedes the
      // first step of a window belongs to steps that were left out.
      const opensWindow = index === 0 && args.number !== 0;
      const from = opensWindow ? slice.start : Math.max(trace.startOfStage(stage), track.end[index - 1] ?? 0);
      const transfers = dmas?.startingIn(from, slice.end).filter((each) => !isReceived(each)) ?? [];
      return {
        slice,
        stage,
        indices: args.indices ?? [],
        id: args.indices?.join() ?? "",
        work: cat as Step["work"],
        cycles: slice.end - slice.start,
        waits: causes?.startingIn(slice.start, slice.end).filter(isWait) ?? [],
        waited: args.waited ?? 0,
        transfers,
        fetchedBytes: transfers.filter(isFetch).reduce((sum, { event }) => sum + event.args.bytes!, 0),
      };
    });
  });
}
