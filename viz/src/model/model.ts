// The Model view: where one step's time and memory go.
import { type Collective, hbmParts, type ModelKernel, type ModelReport, type RankedLayout } from "../data/model_report";
import { chipName, chipOverrides } from "../data/report";
import type { Subject } from "../sweep/subject";
import { color, seriesColor } from "../ui/colors";
import { h } from "../ui/dom";
import { bytes, count, counted, duration, flops, percent, rounded, setting } from "../ui/format";
import { term, terms, unitTerms } from "../ui/glossary";
import { numeric, table, textual } from "../ui/table";
import { bar, card, meters, noteLine, notice, settings, stat, tag } from "../ui/widgets";
import { modelNotes } from "../words";
import { hbmTerms, modelTerms, passTerms } from "./terms";

const milliseconds = (ms: number) => duration(1000 * ms);

export function modelTitle({ model, slice }: ModelReport): string {
  return `${model.type}, ${rounded(model.parameters / 1e9)} B, on ${chipName(slice)}`;
}

function stats(report: ModelReport): HTMLElement {
  const { step_ms, exposed_ms, hidden_ms, hbm, kv_cache_bytes } = report;
  return h(
    "div",
    { class: "stats" },
    stat(modelTerms.step, milliseconds(step_ms), `${milliseconds(report.compute_ms)} in kernels`),
    stat(modelTerms.mfu, percent(report.mfu), `${flops(report.model_flops)} on ${counted(report.slice.chips, "chip")}`),
    stat(modelTerms.tokens, count(report.tokens_per_s), `${count(report.tokens)} in a step`),
    stat(
      { ...modelTerms.exposed, name: "Exposed collectives" },
      milliseconds(exposed_ms),
      `${milliseconds(hidden_ms)} hidden`,
    ),
    stat(modelTerms.hbm, bytes(report.hbm_bytes_per_chip), `of ${bytes(hbm.capacity_bytes)}`),
    kv_cache_bytes > 0 && stat(modelTerms.cache, bytes(kv_cache_bytes), "on the whole slice"),
  );
}

function timeMeters({ kernels, step_ms, exposed_ms }: ModelReport): HTMLElement {
  const parts = Object.entries(passTerms).map(([pass, name]) => ({
    term: name,
    fill: color(pass),
    ms: kernels.reduce((sum, kernel) => sum + (kernel.pass === pass ? kernel.ms : 0), 0),
  }));
  parts.push({ term: { ...modelTerms.exposed, name: "Exposed collectives" }, fill: color("dma_wait"), ms: exposed_ms });
  return meters(
    parts
      .filter(({ ms }) => ms > 0)
      .map((part) => ({ ...part, share: part.ms / step_ms, amount: milliseconds(part.ms) })),
  );
}

function hbmMeters({ hbm }: ModelReport): HTMLElement {
  const parts = hbmParts.map((part, i) => {
    const size = hbm[`${part}_bytes`];
    return { term: hbmTerms[part], fill: seriesColor(i), share: size / hbm.capacity_bytes, amount: bytes(size) };
  });
  return meters(parts.filter(({ share }) => share > 0));
}

function kernelTable({ kernels }: ModelReport): HTMLElement {
  const longest = Math.max(...kernels.map(({ ms }) => ms));
  const launch = ({ kernel, job }: ModelKernel) =>
    [
      kernel,
      ...Object.entries({ ...job.shape, ...job.tiling }).map(([key, value]) => `${key} = ${setting(value)}`),
    ].join("\n");
  return table<ModelKernel>(
    "kernels",
    [
      {
        ...textual("Kernel", ({ name }) => name),
        cell: (row) => h("span", { class: "term", tip: launch(row) }, row.name),
      },
      textual("Pass", ({ pass }) => pass),
      numeric(modelTerms.launches, (row) => row.count, count),
      numeric("Each", (row) => row.each_us, duration),
      numeric("Total", (row) => row.ms, milliseconds),
      { title: "", isText: true, cell: ({ ms, pass }) => bar([{ share: ms / longest, fill: color(pass) }]) },
      numeric(terms.peak, (row) => row.share_of_peak, percent),
      numeric(unitTerms.hbm, (row) => row.hbm_utilization, percent),
    ],
    kernels,
  );
}

function collectiveTable({ collectives }: ModelReport): HTMLElement {
  return table<Collective>(
    "collectives",
    [
      textual("Of", ({ name }) => name),
      textual("Collective", ({ collective }) => collective.replace("_", "-")),
      textual("Axis", ({ axis }) => axis),
      numeric(term("Size", "Of the whole array."), (row) => row.bytes, bytes),
      numeric(modelTerms.launches, (row) => row.count, count),
      numeric(modelTerms.exposed, (row) => row.exposed_ms, milliseconds),
      numeric(modelTerms.hidden, (row) => row.hidden_ms, milliseconds),
    ],
    collectives,
  );
}

function rankingTable({ ranking }: ModelReport): HTMLElement {
  return table<RankedLayout>(
    "shardings",
    [
      textual("Sharding", ({ sharding }) => sharding),
      textual(modelTerms.mesh, ({ mesh }) => mesh.join(" × ")),
      {
        ...numeric(modelTerms.step, (row) => row.step_ms ?? undefined, milliseconds),
        cell: ({ step_ms }) => (step_ms === null ? tag("bad", "does not fit") : milliseconds(step_ms)),
      },
      numeric(modelTerms.mfu, (row) => row.mfu ?? undefined, percent),
      numeric(modelTerms.hbm, (row) => row.hbm_bytes_per_chip, bytes),
    ],
    ranking,
  );
}

export function modelView(report: ModelReport): HTMLElement {
  const { job, model, sharding, mesh, collectives, ranking } = report;
  const plain = Object.entries(job).filter(
    ([key, value]) => typeof value !== "object" && !["format", "description"].includes(key),
  );
  return h(
    "div",
    { class: "stack" },
    settings({
      ...chipOverrides(job.chip),
      ...Object.fromEntries(plain),
      sharding,
      mesh: mesh.join(" × "),
      layers: model.layers,
      width: model.width,
    }),
    report.warnings.map((warning) => notice("warning", warning)),
    h("div", { class: "verdict" }, report.headline && h("h2", {}, report.headline), modelNotes(report).map(noteLine)),
    stats(report),
    h(
      "div",
      { class: "cards wide" },
      card(term("Time by pass", "Each part as a share of the step."), timeMeters(report)),
      card(term("HBM by use", "Each part as a share of one chip's capacity."), hbmMeters(report)),
    ),
    card(
      term("Kernels", "Each is simulated at its sharded shape. Its name's tooltip has the shape and tiling."),
      kernelTable(report),
    ),
    h(
      "div",
      { class: "cards wide" },
      collectives.length > 0 && card(term("Collectives", "The exchanges between chips."), collectiveTable(report)),
      ranking.length > 1 &&
        card(term("Shardings tried", "The fastest that fits is the one shown."), rankingTable(report)),
    ),
  );
}

const step = { term: modelTerms.step, of: (report: ModelReport) => 1000 * report.step_ms, format: duration };
const mfu = { term: modelTerms.mfu, of: (report: ModelReport) => report.mfu, format: percent, higherIsBetter: true };

export const modelSubject: Subject<ModelReport> = {
  goal: mfu,
  time: step,
  space: { term: modelTerms.hbm, of: (report) => report.hbm_bytes_per_chip, format: bytes },
  others: [mfu, { term: modelTerms.tokens, of: (report) => report.tokens_per_s, format: count, higherIsBetter: true }],
  trends: [mfu, step],
  title: modelTitle,
  notes: modelNotes,
  warnings: (report) => report.warnings,
  summary: modelView,
};
