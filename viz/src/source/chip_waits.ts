// How long each chip waited at one line. The listing's cycles are of one core, and other chips may wait elsewhere.
import { lineKey, type SourceLine } from "../data/place";
import { isWait, type Trace } from "../data/trace";
import { findInTimeline } from "../links";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { count, counted } from "../ui/format";

/** By chip, for whichever of its cores waited longest there. */
function waitsAt(trace: Trace, line: string, stage: number | undefined): number[] {
  const { from, to } = trace.spanOf(stage);
  const byChip = new Array<number>(trace.chips).fill(0);
  for (const track of trace.ofKind("causes")) {
    const waits = track.startingIn(from, to).filter((slice) => isWait(slice) && slice.event.args.line === line);
    const cycles = waits.reduce((sum, { start, end }) => sum + end - start, 0);
    byChip[track.name.chip] = Math.max(byChip[track.name.chip]!, cycles);
  }
  return byChip;
}

export function chipWaits(trace: Trace, line: SourceLine, stage: number | undefined): Child {
  const waits = waitsAt(trace, lineKey(line), stage);
  const [least, most] = [Math.min(...waits), Math.max(...waits)];
  const where = `at line ${String(line.line)}`;
  if (most === 0) return h("span", { class: "quiet" }, `No chip has a recorded wait ${where}.`);
  const onChip = (cycles: number) => `${count(cycles)} on chip ${String(waits.indexOf(cycles))}`;
  const column = (cycles: number, chip: number) => {
    const tip = `Chip ${String(chip)}: ${counted(cycles, "cycle")}`;
    const click = () => findInTimeline(trace, lineKey(line), chip);
    const style = { height: `${String((100 * cycles) / most)}%`, background: color("accent") };
    return h("button", { tip, "aria-label": tip, on: { click } }, h("i", { style }));
  };
  return [
    `Recorded cycles of waiting ${where}: `,
    least === most ? `${count(most)} on every chip` : `from ${onChip(least)} to ${onChip(most)}`,
    h("div", { class: "columns" }, waits.map(column)),
  ];
}
