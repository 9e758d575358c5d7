// How one view of a run sends the reader to another.
import { lineKey, type SourceLine, type StepPlace } from "./data/place";
import type { InstructionId, Trace } from "./data/trace";
import type { Slice } from "./data/track";
import { chosenStage, stageChange } from "./stage";
import { instructionQuery, Search } from "./timeline/search";
import { address } from "./ui/address";

export function showSlice(trace: Trace, slice: Slice): void {
  address.go({ view: "timeline", slice: trace.idOf(slice), cycles: undefined });
}

/** Searches the chosen stage, and goes to the first match. */
export function findInTimeline(trace: Trace, search: string): void {
  const [first] = new Search(trace, search, trace.spanOf(chosenStage(trace.metadata.stages))).found;
  address.go({ view: "timeline", search, slice: first && trace.idOf(first), cycles: undefined });
}

export function showLine(line: SourceLine, stage: string | undefined): void {
  address.go({ view: "source", ...stageChange(stage), line: lineKey(line) });
}

export function showInstruction(id: InstructionId): void {
  address.go({ view: "source", instruction: instructionQuery(id), line: undefined });
}

export function showStep({ stage, indices }: StepPlace): void {
  address.go({ view: "tiles", ...stageChange(stage), step: indices.join() });
}
