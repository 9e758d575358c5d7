// The waits for DMAs that blocked a core the longest.
import type { Span, Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { terms } from "../ui/glossary";
import { numeric, table, textual } from "../ui/table";

const mostWaits = 8;

const lengthOf = ({ start, end }: Slice) => end - start;

const columns = [
  textual<Slice>("For", ({ event }) => event.name.replace(/^wait( for )?/, "") || "a copy"),
  numeric<Slice>("At cycle", ({ start }) => start, count),
  numeric(terms.cycles, lengthOf, count),
];

export function longestWaits(
  trace: Trace,
  { from, to }: Span,
  pick: (wait: Slice) => void,
  picked: () => Slice | undefined,
): HTMLElement {
  const waits = trace
    .ofKind("causes")
    .flatMap((track) => track.startingIn(from, to))
    .filter(({ event }) => event.args.dma !== undefined)
    .sort((a, b) => lengthOf(b) - lengthOf(a));
  const longest = waits.slice(0, mostWaits);
  const cycles = waits.reduce((sum, wait) => sum + lengthOf(wait), 0);
  const pickedWait = () => longest.find(({ event }) => event === picked()?.event);
  return h(
    "section",
    { class: "part", "aria-label": "Longest waits" },
    h("h2", {}, "Longest waits"),
    h("p", { class: "quiet" }, `${counted(waits.length, "wait")} recorded, of ${counted(cycles, "cycle")} in all.`),
    waits.length > 0 && table("longest", columns, longest, { pick, picked: pickedWait }),
  );
}
