// The stage that every view of a run is narrowed to.
import { address, type Changes } from "./ui/address";
import type { Child } from "./ui/dom";
import { choice } from "./ui/widgets";

interface Stage {
  name: string;
}

/** Its index, or undefined for the whole run. */
export function chosenStage(stages: Stage[]): number | undefined {
  const index = stages.findIndex(({ name }) => name === address.get("stage"));
  return index >= 0 && stages.length > 1 ? index : undefined;
}

/** Drops what has a meaning only within the stage that is left. */
export function stageChange(stage: string | undefined): Changes {
  return { stage, cycles: undefined, slice: undefined, instruction: undefined, step: undefined };
}

/** A view that cannot show all stages at once passes the one that it has `shown`. */
export function stageMenu(stages: Stage[], shown?: number): Child {
  if (stages.length < 2) return undefined;
  const names = [...(shown === undefined ? [undefined] : []), ...stages.map(({ name }) => name)];
  const labels = names.map((name) => name ?? "All stages");
  return choice("Stage", labels, shown ?? (chosenStage(stages) ?? -1) + 1, (i) => address.go(stageChange(names[i])));
}
