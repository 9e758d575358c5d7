// The Compare view: two runs side by side.
import type { Comparison, Side } from "./data/document";
import { causesOf, isWrong, movedBytes, type Report, units } from "./data/report";
import { allChips, busiestLink, chipCount, machineName, sentBytes } from "./data/slice_figures";
import { problemList } from "./problems";
import { dataFlow } from "./summary/data_flow";
import { roofline } from "./summary/roofline";
import { chipTable, mapCard, summedNote } from "./summary/slice";
import { jobSettings } from "./summary/summary";
import { verdict } from "./summary/verdict";
import { color } from "./ui/colors";
import { h } from "./ui/dom";
import { bytes, count, duration, flops, percent, ratio, setting } from "./ui/format";
import { causeTerms, type Term, term, terms, unitTerms } from "./ui/glossary";
import { type Column, table } from "./ui/table";
import { bar, card, explained, settings, swatch } from "./ui/widgets";
import { labelled } from "./words";

interface Figure {
  term: Term;
  of: (report: Report) => number;
  format: (value: number) => string;
}

const headlineFigures: Figure[] = [
  { term: terms.time, of: (report) => report.time_us, format: duration },
  { term: terms.cycles, of: (report) => report.cycles, format: count },
  { term: terms.flops, of: (report) => report.flops, format: flops },
  { term: terms.peak, of: (report) => report.share_of_peak, format: percent },
  { term: terms.traffic, of: (report) => movedBytes(report.hbm), format: bytes },
  { term: terms.vmem, of: (report) => report.vmem.used_bytes, format: bytes },
  { term: terms.steps, of: (report) => report.grid_steps, format: count },
];
const sliceFigures: Figure[] = [
  { term: term("Chips", "How many ran the kernel."), of: chipCount, format: count },
  { term: terms.sent, of: sentBytes, format: bytes },
  { term: terms.busiestLink, of: (report) => busiestLink(report)?.utilization ?? 0, format: percent },
];
const causeFigures = (reports: Report[]) =>
  causesOf(reports).map((cause): Figure => ({
    term: labelled(reports[0]!, cause, causeTerms[cause]),
    of: (report) => report.cycles_by_cause[cause] ?? 0,
    format: count,
  }));
const unitFigures = (named: Report) =>
  units.map((unit): Figure => ({
    term: labelled(named, unit, unitTerms[unit]),
    of: (report) => report.utilization[unit],
    format: percent,
  }));

const letter = (side: number) => (side === 0 ? "A" : "B");
const sideColor = (side: number) => color(side === 0 ? "accent" : "dma_issue");

/** The bars of a row fill their width at `full`, or else at the larger of the two. */
function sideBySide(figures: Figure[], reports: Report[], full?: number): HTMLElement {
  const bars = ({ of }: Figure) => {
    const largest = full ?? Math.max(...reports.map(of));
    return reports.map((report, side) => bar([{ share: of(report) / largest, fill: sideColor(side) }]));
  };
  const columns: Column<Figure>[] = [
    { title: "", isText: true, cell: ({ term }) => explained(term) },
    { title: "", isText: true, cell: (figure) => h("div", { class: "pair" }, bars(figure)) },
    ...reports.map((report, side) => ({ title: letter(side), cell: ({ of, format }: Figure) => format(of(report)) })),
    { title: "B ÷ A", cell: ({ of }) => ratio(of(reports[1]!) / of(reports[0]!)) },
  ];
  return table("figures", columns, figures);
}

/** Two dropped runs come with no headline. */
function outcome(a: Report, b: Report): string {
  const wrong = [a, b].flatMap((report, side) => (isWrong(report) ? letter(side) : []));
  if (wrong.length > 0) return `${wrong.join(" and ")} computed WRONG values`;
  if (a.time_us === b.time_us) return "A and B take the same time";
  const [faster, slower] = a.time_us < b.time_us ? ["A", "B"] : ["B", "A"];
  return `${faster} is ${ratio(Math.max(a.time_us / b.time_us, b.time_us / a.time_us))} as fast as ${slower}`;
}

/** Each run's settings, with the figures in which the chips differ. Without `differences`, only overrides are known. */
function settingsOf({ sides, differences = [] }: Comparison): Record<string, unknown>[] {
  const jobs = sides.map(({ report }) => jobSettings(report));
  const overridden = jobs.flatMap(Object.keys).filter((key) => key.startsWith("chip."));
  const figures = differences.filter(({ group }) => group === "chip");
  return jobs.map((job, side) => ({
    ...Object.fromEntries(overridden.map((key) => [key, "as shipped"])),
    ...Object.fromEntries(figures.map(({ key, a, b }) => [`chip.${key}`, side === 0 ? a : b])),
    ...job,
  }));
}

export function compareView(comparison: Comparison): HTMLElement {
  const { sides, headline } = comparison;
  const [a, b] = [sides[0].report, sides[1].report];
  const reports = [a, b];
  const jobs = settingsOf(comparison);
  const differs = (key: string) => setting(jobs[0]![key]) !== setting(jobs[1]![key]);
  const head = ({ name, report }: Side, side: number) =>
    h(
      "section",
      { class: "card stack", "aria-label": `Run ${letter(side)}`, style: { "--side": sideColor(side) } },
      h("h2", {}, swatch(sideColor(side)), `${letter(side)}: ${report.kernel} on ${machineName(report)} `, [
        h("span", { class: "quiet" }, name),
      ]),
      settings(Object.fromEntries(Object.entries(jobs[side]!).filter(([key]) => differs(key)))),
      verdict(report),
    );
  const largestCause = Math.max(...causeFigures(reports).flatMap(({ of }) => reports.map(of)));
  const hasSlice = reports.some(({ slice }) => slice);
  const figures = hasSlice ? [...headlineFigures, ...sliceFigures] : headlineFigures;
  const points = reports.map((report, side) => ({
    label: letter(side),
    fill: sideColor(side),
    figures: report,
    chip: allChips(report),
  }));

  return h(
    "div",
    { class: "stack" },
    h("h2", { class: reports.some(isWrong) ? "outcome bad" : "outcome" }, headline ?? outcome(a, b)),
    problemList(reports.map((report, side) => ({ name: letter(side), report }))),
    settings(Object.fromEntries(Object.entries(jobs[0]!).filter(([key]) => !differs(key)))),
    h(
      "div",
      { class: "cards wide" },
      sides.map(head),
      card(
        { name: "Figures", meaning: "The totals of each run." },
        sideBySide(figures, reports),
        hasSlice && h("p", { class: "quiet" }, summedNote),
      ),
      card(terms.roofline, roofline(points)),
      card(terms.causes, sideBySide(causeFigures(reports), reports, largestCause)),
      card(terms.utilization, sideBySide(unitFigures(a), reports, 1)),
      reports.map((report, side) => card({ ...terms.flow, name: `Data flow of ${letter(side)}` }, dataFlow(report))),
      reports.map(({ slice }, side) => slice && mapCard(slice, `Slice of ${letter(side)}`)),
    ),
    reports.map(
      (report, side) =>
        report.slice && card({ ...terms.chips, name: `Chips of ${letter(side)}` }, chipTable(report, report.slice)),
    ),
  );
}
