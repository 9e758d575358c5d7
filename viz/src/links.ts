// How one view of a run sends the reader to another.
import { chipChange, chosenChip } from "./chip";
import { lineKey, type Moment, type SourceLine, type StepPlace } from "./data/place";
import type { InstructionId, Trace } from "./data/trace";
import type { Slice } from "./data/track";
import { chosenStage, stageChange } from "./stage";
import { tracksOf } from "./timeline/rows";
import { instructionQuery, Search } from "./timeline/search";
import { address } from "./ui/address";

export function showSlice(trace: Trace, slice: Slice): void {
  const chip = trace.chips > 1 ? slice.track.name.chip : undefined;
  address.go({ view: "timeline", ...chipChange(chip), slice: trace.idOf(slice), cycles: undefined });
}

export function showChip(chip: number | undefined): void {
  address.go({ view: "timeline", ...chipChange(chip) });
}

/** Selects what the core was doing then. */
export function showMoment(trace: Trace, { stage, chip, core, cycle }: Moment): void {
  const track = trace.ofKind("causes", chip).find(({ name }) => name.core === core);
  const [first = 0, end = 0] = track?.between(cycle, cycle + 1) ?? [];
  const slice = first < end ? trace.idOf(track!.slice(first)) : undefined;
  address.go({ view: "timeline", ...stageChange(stage), ...chipChange(chip), slice });
}

/** Searches the chosen stage, and goes to the first match. */
export function findInTimeline(trace: Trace, search: string, chip = chosenChip(trace)): void {
  const span = trace.spanOf(chosenStage(trace.metadata.stages));
  const [first] = new Search(trace, search, span, tracksOf(trace, chip)).found;
  address.go({ view: "timeline", ...chipChange(chip), search, slice: first && trace.idOf(first), cycles: undefined });
}

export function showLine(line: SourceLine, stage: string | undefined): void {
  address.go({ view: "source", ...stageChange(stage), line: lineKey(line) });
}

export function showInstruction(id: InstructionId): void {
  address.go({ view: "source", instruction: instructionQuery(id), line: undefined });
}

export function showStep({ stage, chip, indices }: StepPlace): void {
  address.go({ view: "tiles", ...stageChange(stage), ...chipChange(chip), step: indices.join() });
}
