// The chips and links of a run on several chips.
import type { Figures, Report } from "../data/report";
import { type ChipFigures, chipCount, type LinkFigures, shareWaiting, type SliceFigures } from "../data/slice_figures";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bandwidth, bytes, count, duration, flops, percent } from "../ui/format";
import { causeTerms, term, terms } from "../ui/glossary";
import { type Column, numeric, table, textual } from "../ui/table";
import { bar, card, causeBar } from "../ui/widgets";
import { sliceMap } from "./slice_map";

export const summedNote =
  "Work and traffic are summed over the chips, and utilization is their mean. " +
  "Cycles by cause are of the core that finished each stage last.";

export function chipTable(report: Report, { chips }: SliceFigures, pick?: (chip: number) => void): HTMLElement {
  const columns: Column<ChipFigures>[] = [
    numeric("Chip", (chip) => chips.indexOf(chip), count),
    textual(term("At", "Its coordinates in the slice."), ({ coordinates }) => `(${coordinates.join(", ")})`),
    numeric(terms.time.name, ({ cycles }) => cycles / report.chip.clock_ghz / 1000, duration),
    { title: terms.causes, isText: true, cell: (chip) => causeBar(chip.cycles_by_cause, report.cycles) },
    numeric(causeTerms.chip_wait, shareWaiting, percent),
    numeric(terms.flops, (chip) => chip.flops, flops),
    numeric(terms.traffic, (chip) => chip.hbm_read_bytes + chip.hbm_write_bytes, bytes),
    numeric(terms.sent, (chip) => chip.sent_bytes, bytes),
    numeric("Received", (chip) => chip.received_bytes, bytes),
  ];
  return table("chips", columns, chips, pick && { pick: (chip) => pick(chips.indexOf(chip)) });
}

function linkTable({ chips, links }: SliceFigures): HTMLElement {
  if (links.length === 0) return h("p", { class: "quiet" }, "No link carried any bytes.");
  const chip = (number: number) => count(number) + (number < chips.length ? "" : " (outside the mesh)");
  const columns: Column<LinkFigures>[] = [
    numeric("From chip", ({ from }) => from, chip),
    numeric("To chip", ({ to }) => to, chip),
    numeric("Bytes", (link) => link.bytes, bytes),
    { title: "", isText: true, cell: ({ utilization }) => bar([{ share: utilization, fill: color("send") }]) },
    numeric(terms.linkUse, ({ utilization }) => utilization, percent),
  ];
  return table(
    "links",
    columns,
    [...links].sort((a, b) => b.utilization - a.utilization),
  );
}

export function mapCard(slice: SliceFigures, name: string, pick?: (chip: number) => void): HTMLElement {
  const meaning = `${slice.name} is ${slice.shape.join(" × ")}. A third or fourth axis is drawn as panels.`;
  return card(term(name, meaning), sliceMap(slice, pick));
}

/** The report has these for the whole run only. */
export function sliceCards(report: Report, slice: SliceFigures, pick?: (chip: number) => void): Child {
  const whole = (name: string) => (report.stages.length > 1 ? `${name}, over all stages` : name);
  return [
    card({ ...terms.chips, name: whole(terms.chips.name) }, chipTable(report, slice, pick)),
    h(
      "div",
      { class: "cards wide" },
      mapCard(slice, whole("Slice"), pick),
      card({ ...terms.links, name: whole(terms.links.name) }, linkTable(slice)),
    ),
  ];
}

/** It stands in for the data flow, which takes all of HBM's bytes to pass through VMEM. A remote DMA's need not. */
export function memoryTraffic(report: Report, { hbm, vmem, time_us }: Figures): HTMLElement {
  type Row = [name: string, moved: number];
  const perChip = ([, moved]: Row) => moved / chipCount(report);
  return table<Row>(
    "traffic",
    [
      textual("Bytes", ([name]) => name),
      numeric("All chips", ([, moved]) => moved, bytes),
      numeric("Mean of a chip", perChip, bytes),
      numeric("Its rate", (row) => perChip(row) / (time_us / 1e6), bandwidth),
    ],
    [
      ["Read from HBM", hbm.read_bytes],
      ["Written to HBM", hbm.write_bytes],
      ["Read from VMEM", vmem.read_bytes],
      ["Written to VMEM", vmem.write_bytes],
    ],
  );
}
