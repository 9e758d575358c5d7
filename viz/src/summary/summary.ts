// The Summary view: a run, or one of its stages, on one screen.
import {
  type Advice,
  causesOf,
  chipOverrides,
  type Figures,
  type Headroom,
  movedBytes,
  type Report,
  type StageFigures,
  units,
} from "../data/report";
import { allChips, busiestLink, meshSetting, sentBytes } from "../data/slice_figures";
import { showChip } from "../links";
import { chosenStage, stageChange } from "../stage";
import { address } from "../ui/address";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bytes, count, counted, duration, flops, percent, ratio, rounded } from "../ui/format";
import { causeTerms, terms, unitTerms } from "../ui/glossary";
import { live } from "../ui/live";
import { numeric, table, textual } from "../ui/table";
import { card, causeBar, meters, settings, stat, tag } from "../ui/widgets";
import { boundName, labelled } from "../words";
import { dataFlow } from "./data_flow";
import { tensorTraffic, vmemMap } from "./memory";
import { roofline } from "./roofline";
import { sliceCards, summedNote } from "./slice";
import { verdict } from "./verdict";
import { wrongValuesCard } from "./wrong_values";

export function jobSettings({ job, slice }: Report): Record<string, unknown> {
  const placement = slice && {
    slice: slice.name,
    mesh: meshSetting(slice),
    ...(job.split && { split: job.split }),
  };
  return { ...placement, ...chipOverrides(job.chip), ...job.shape, ...job.params, ...job.tiling };
}

function utilizationMeters(report: Report, { utilization }: Figures): HTMLElement {
  return meters(
    units.map((unit) => ({
      term: labelled(report, unit, unitTerms[unit]),
      share: utilization[unit],
      fill: color(unit),
    })),
  );
}

function causeMeters(report: Report, { cycles_by_cause, cycles }: Figures): HTMLElement {
  return meters(
    causesOf([report]).map((cause) => {
      const charged = cycles_by_cause[cause] ?? 0;
      return {
        term: labelled(report, cause, causeTerms[cause]),
        share: charged / cycles,
        fill: color(cause),
        amount: count(charged),
      };
    }),
  );
}

function verificationStat({ verification, timing_only }: Report): HTMLElement {
  if (!verification) return stat(terms.verification, "None", timing_only ? "timing only" : "nothing was compared");
  const { passed, relative_l2_error } = verification;
  const detail = `relative L2 error ${relative_l2_error.toExponential(1)}`;
  const element = stat(terms.verification, passed ? "Passed" : "Failed", detail);
  element.classList.add(passed ? "good" : "bad");
  return element;
}

function stats(report: Report, figures: Figures): HTMLElement {
  const { hbm, vmem } = figures;
  const isWhole = figures === report;
  const useful = isWhole && report.useful_flops < report.flops ? report.useful_flops / report.flops : undefined;
  const link = isWhole && busiestLink(report);
  const peak = `${percent(figures.share_of_peak)} of peak`;
  return h(
    "div",
    { class: "stats" },
    stat(terms.time, duration(figures.time_us), counted(figures.cycles, "cycle")),
    stat(
      terms.throughput,
      `${rounded(figures.flops / figures.time_us / 1e6)} TFLOP/s`,
      useful === undefined ? peak : `${peak}; ${percent(useful * figures.share_of_peak)} useful`,
    ),
    stat(
      terms.flops,
      flops(figures.flops),
      useful === undefined ? counted(figures.grid_steps, "grid step") : `${percent(1 - useful)} of it masked away`,
    ),
    stat(terms.traffic, bytes(movedBytes(hbm)), `${ratio(movedBytes(hbm) / hbm.least_bytes)} the least possible`),
    stat(terms.vmem, bytes(vmem.used_bytes), `of a limit of ${bytes(vmem.limit_bytes)}`),
    link && stat(terms.busiestLink, percent(link.utilization), `${bytes(sentBytes(report))} sent in all`),
    verificationStat(report),
  );
}

function chosenFigures(report: Report): Report | StageFigures {
  return report.stages[chosenStage(report.stages) ?? -1] ?? report;
}

function stagePicker(report: Report): HTMLElement {
  type Row = Report | StageFigures;
  const stages = table<Row>(
    "stages",
    [
      textual("Stage", (row) => ("name" in row ? row.name : "All stages")),
      numeric(terms.time, (row) => row.time_us, duration),
      numeric(terms.steps, (row) => row.grid_steps, count),
      numeric(terms.traffic, (row) => movedBytes(row.hbm), bytes),
      numeric(terms.peak, (row) => row.share_of_peak, percent),
      textual(terms.bound, (row) => boundName(report, row)),
      { title: terms.causes, cell: (row) => causeBar(row.cycles_by_cause, report.cycles), isText: true },
    ],
    [report, ...report.stages],
    {
      pick: (row) => address.go(stageChange("name" in row ? row.name : undefined)),
      picked: () => chosenFigures(report),
    },
  );
  return card({ name: "Stages", meaning: "One for each kernel launch. Pick one to see it in every view." }, stages);
}

function adviceCard(advice: Advice[]): HTMLElement {
  const removed = ({ removes }: Advice) => `${counted(removes.cycles, "cycle")} of ${causeTerms[removes.cause].name}`;
  const notes = ({ tied, upstream_refusals: refusals }: Advice) => [
    tied && tag("", "within the model's error"),
    refusals.length > 0 && tag("warning", "refused upstream", refusals.join("\n")),
  ];
  return card(
    { name: "Advice", meaning: "Neighbouring tilings that were simulated, and were faster." },
    table<Advice>(
      "advice",
      [
        { title: "Change", isText: true, cell: ({ values }) => settings(values) },
        numeric(terms.time, (row) => row.time_us, duration),
        numeric(terms.gain, (row) => row.gain, ratio),
        textual("Removes", removed),
        { title: "Notes", isText: true, cell: notes },
      ],
      advice,
    ),
  );
}

function headroomCard(headroom: Headroom[]): HTMLElement {
  return card(
    {
      name: "Beyond tilings",
      meaning: "What changes to the kernel itself could gain. Each time is a bound, not a run.",
    },
    headroom.map(({ text, change }) => h("p", {}, h("strong", {}, text), " ", change)),
  );
}

function cards(report: Report, figures: Report | StageFigures): Child {
  const label = "name" in figures ? figures.name : report.kernel;
  return [
    card(terms.causes, causeMeters(report, figures)),
    card(terms.utilization, utilizationMeters(report, figures)),
    card(terms.roofline, roofline([{ label, fill: color("accent"), figures, chip: allChips(report) }])),
    card(terms.flow, dataFlow(report, figures)),
    card({ ...terms.vmem, name: "VMEM map" }, vmemMap(figures.vmem)),
    card({ ...terms.traffic, name: "HBM traffic by tensor" }, tensorTraffic(figures)),
  ];
}

/** With `hasTrace`, a wrong value leads to the step that wrote it, and a chip to its timeline. */
export function summaryView(report: Report, hasTrace = false): Child {
  const { verification, stages, advice = [], headroom = [] } = report;
  return [
    settings(jobSettings(report)),
    verification?.passed === false && wrongValuesCard(report, verification, hasTrace),
    live(h("div", { class: "stack" }), () => {
      const figures = chosenFigures(report);
      return [verdict(report, figures), stats(report, figures)];
    }),
    report.slice && h("p", { class: "quiet" }, summedNote),
    stages.length > 1 && stagePicker(report),
    live(h("div", { class: "cards" }), () => cards(report, chosenFigures(report))),
    report.slice && sliceCards(report, report.slice, hasTrace ? showChip : undefined),
    headroom.length > 0 && headroomCard(headroom),
    advice.length > 0 && adviceCard(advice),
  ];
}
