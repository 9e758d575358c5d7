// The waits that blocked a core the longest.
import { isWait, type Span } from "../data/trace";
import type { Slice, Track } from "../data/track";
import { h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { terms } from "../ui/glossary";
import { numeric, table, textual } from "../ui/table";

const mostWaits = 8;

const lengthOf = ({ start, end }: Slice) => end - start;

/** "k", "chip 3" */
export function subjectOf({ event }: Slice): string {
  return event.name.replace(/^wait( for )?/, "") || (event.args.dma ? "a copy" : "a signal");
}

const chipColumn = numeric<Slice>("Chip", ({ track }) => track.name.chip, count);
const columns = [
  textual("For", subjectOf),
  numeric<Slice>("At cycle", ({ start }) => start, count),
  numeric(terms.cycles, lengthOf, count),
];

export function longestWaits(
  cores: Track[],
  { from, to }: Span,
  pick: (wait: Slice) => void,
  picked: () => Slice | undefined,
): HTMLElement {
  const waits = cores
    .flatMap((track) => track.startingIn(from, to))
    .filter(isWait)
    .sort((a, b) => lengthOf(b) - lengthOf(a));
  const longest = waits.slice(0, mostWaits);
  const cycles = waits.reduce((sum, wait) => sum + lengthOf(wait), 0);
  const pickedWait = () => longest.find(({ event }) => event === picked()?.event);
  const isOfOneChip = cores.every(({ name }) => name.chip === cores[0]!.name.chip);
  return h(
    "section",
    { class: "part", "aria-label": "Longest waits" },
    h("h2", {}, "Longest waits"),
    h(
      "p",
      { class: "quiet" },
      `${counted(waits.length, "wait")} recorded, of ${counted(cycles, "cycle")} ${isOfOneChip ? "in all" : "on all chips together"}.`,
    ),
    waits.length > 0 &&
      table("longest", isOfOneChip ? columns : [chipColumn, ...columns], longest, { pick, picked: pickedWait }),
  );
}
