// The Model view: where one step's time and memory go.
import {
  type Architecture,
  type Collective,
  hbmParts,
  type LayerKind,
  type ModelKernel,
  type ModelReport,
  type RankedLayout,
} from "../data/model_report";
import { chipName, chipOverrides } from "../data/report";
import { color, seriesColor } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bytes, count, counted, duration, flops, large, percent, rounded, setting } from "../ui/format";
import { term, terms, unitTerms } from "../ui/glossary";
import { numeric, table, textual } from "../ui/table";
import { bar, card, facts, meters, noteLine, notice, settings, stat, tag } from "../ui/widgets";
import { modelNotes } from "../words";
import { hbmTerms, modelTerms, passTerms } from "./terms";

const milliseconds = (ms: number) => duration(1000 * ms);

export function modelTitle({ model, slice }: ModelReport): string {
  return `${model.type}, ${rounded(model.parameters / 1e9)} B, on ${chipName(slice)}`;
}

/** What a step must fit in. A stored report may be too old to set the runtime's share aside. */
const usableHbm = ({ hbm }: ModelReport) => hbm.usable_bytes ?? hbm.capacity_bytes;

/** It is left out unless the file asks about price or latency. */
function costStat({ job, price_per_million_tokens: price, chip_hours_per_million_tokens: hours }: ModelReport): Child {
  const rate = `at ${setting(job.chip_hour_price)} a chip-hour`;
  if (price) return stat({ ...modelTerms.price, name: "Price" }, rounded(price), `of a million tokens, ${rate}`);
  if (!hours || !job.max_step_ms) return undefined;
  return stat({ ...modelTerms.chipHours, name: "Chip-hours" }, rounded(hours), "for a million tokens");
}

function stepStat({ step_ms, compute_ms, fast_enough, job }: ModelReport): HTMLElement {
  const limit =
    job.max_step_ms === undefined
      ? ""
      : `; ${fast_enough ? "within" : "over"} the limit of ${milliseconds(job.max_step_ms)}`;
  const element = stat(modelTerms.step, milliseconds(step_ms), `${milliseconds(compute_ms)} in kernels${limit}`);
  element.classList.toggle("warning", fast_enough === false);
  return element;
}

function stats(report: ModelReport): HTMLElement {
  const { exposed_ms, hidden_ms, hbm, kv_cache_bytes, host_bytes_per_chip = 0 } = report;
  return h(
    "div",
    { class: "stats" },
    stepStat(report),
    costStat(report),
    stat(modelTerms.mfu, percent(report.mfu), `${flops(report.model_flops)} on ${counted(report.slice.chips, "chip")}`),
    stat(modelTerms.tokens, count(report.tokens_per_s), `${count(report.tokens)} in a step`),
    stat(
      { ...modelTerms.exposed, name: "Exposed collectives" },
      milliseconds(exposed_ms),
      `${milliseconds(hidden_ms)} hidden`,
    ),
    stat(
      modelTerms.hbm,
      bytes(report.hbm_bytes_per_chip),
      `of ${bytes(usableHbm(report))}${hbm.usable_bytes ? " usable" : ""}`,
    ),
    host_bytes_per_chip > 0 && stat(modelTerms.host, bytes(host_bytes_per_chip), "offloaded by each chip"),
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

function hbmMeters(report: ModelReport): HTMLElement {
  const parts = hbmParts.map((part, i) => {
    const size = report.hbm[`${part}_bytes`];
    return { term: hbmTerms[part], fill: seriesColor(i), share: size / usableHbm(report), amount: bytes(size) };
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
      textual("Collective", ({ collective }) => collective.replaceAll("_", "-")),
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

function architectureFacts(model: Architecture): HTMLElement {
  const { parameters, active_parameters: active = parameters, experts, layer_kinds: kinds = [] } = model;
  const kind = ({ layers, window, has_experts }: LayerKind) =>
    [
      count(layers),
      experts && (has_experts ? " with experts," : " dense,"),
      window ? ` in a window of ${count(window)}` : " with full attention",
    ].join("");
  const shared = experts?.shared_width ? `, and shared ones of width ${count(experts.shared_width)}` : "";
  return facts([
    [modelTerms.parameters, `${large(parameters)}${experts ? `, of which ${large(active)} are active` : ""}`],
    ["Layers", kinds.map(kind).join("; ") || count(model.layers)],
    ["Width", count(model.width)],
    !!experts && [
      "Experts",
      `${count(experts.chosen)} of ${count(experts.count)} for each token, each of width ${count(experts.width)}${shared}`,
    ],
  ]);
}

export function modelView(report: ModelReport): HTMLElement {
  const { job, model, sharding, mesh, loss_chunks = 1, collectives, ranking } = report;
  // Most objects are whole files' worth. These two are short.
  const plain = Object.entries(job).filter(([key, value]) =>
    typeof value === "object" ? ["remat", "kernels"].includes(key) : !["format", "description"].includes(key),
  );
  return h(
    "div",
    { class: "stack" },
    settings({
      ...chipOverrides(job.chip),
      ...Object.fromEntries(plain),
      sharding,
      mesh: mesh.join(" × "),
      ...(loss_chunks > 1 && { loss_chunks }),
    }),
    report.warnings.map((warning) => notice("warning", warning)),
    h("div", { class: "verdict" }, report.headline && h("h2", {}, report.headline), modelNotes(report).map(noteLine)),
    stats(report),
    h(
      "div",
      { class: "cards" },
      card(term("Time by pass", "Each part as a share of the step."), timeMeters(report)),
      card(term("HBM by use", "Each part as a share of what a chip can use."), hbmMeters(report)),
      card(term("Architecture", "As its config.json describes it."), architectureFacts(model)),
    ),
    card(
      term("Kernels", "Each is simulated at its sharded shape. Its name's tooltip has the shape and tiling."),
      kernelTable(report),
    ),
    h(
      "div",
      { class: "cards wide" },
      collectives.length > 0 &&
        card(term("Collectives", "The exchanges between chips, and with the host."), collectiveTable(report)),
      ranking.length > 1 &&
        card(term("Shardings tried", "The fastest that fits is the one shown."), rankingTable(report)),
    ),
  );
}
