// The grid steps of a trace, each with the DMAs that it started and the waits that it sat through.
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import type { workTerms } from "../ui/glossary";

export interface Step {
  slice: Slice;
  stage: number;
  indices: number[];
  work: keyof typeof workTerms;
  cycles: number;
  waited: number;
  transfers: Slice[];
  fetchedBytes: number;
}

export function gridSteps(trace: Trace): Step[] {
  return trace.ofKind("steps").flatMap((track) => {
    const dmas = trace.beside(track.slice(0), "dma");
    return track.events.map(({ args, cat }, index) => {
      const slice = track.slice(index);
      const transfers = dmas?.startingIn(slice.start, slice.end) ?? [];
      return {
        slice,
        stage: trace.stageAt(slice.start),
        indices: args.indices ?? [],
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
