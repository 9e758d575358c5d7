// The chip that Timeline and Tiles are narrowed to, in a run on several.
import type { Trace } from "./data/trace";
import { address, type Changes } from "./ui/address";
import type { Child } from "./ui/dom";
import { choice } from "./ui/widgets";

/** Its number, or undefined for all the chips. */
export function chosenChip({ chips }: Trace): number | undefined {
  const chip = Number(address.get("chip") ?? NaN);
  return chips > 1 && Number.isInteger(chip) && chip >= 0 && chip < chips ? chip : undefined;
}

/** The zoom and the step stay, so that chips can be compared. */
export function chipChange(chip: number | undefined): Changes {
  return { chip: chip?.toString(), slice: undefined };
}

/** A view that cannot show all chips at once passes the one that it has `shown`. */
export function chipMenu(trace: Trace, shown?: number): Child {
  if (trace.chips < 2) return undefined;
  const chips = [...(shown === undefined ? [undefined] : []), ...new Array<number>(trace.chips).keys()];
  const labels = chips.map((chip) => chip?.toString() ?? "All chips");
  return choice("Chip", labels, chips.indexOf(shown ?? chosenChip(trace)), (i) => address.go(chipChange(chips[i])));
}
