// What is known of one slice: in short for the tooltip, and in full for the side panel.
import { causes, type Unit } from "../data/report";
import { isWait, type Trace } from "../data/trace";
import type { Slice, Track } from "../data/track";
import { showInstruction } from "../links";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bandwidth, bytes, count, counted, duration, flops } from "../ui/format";
import {
  causeTerms,
  linkTerms,
  spaceTerms,
  type Term,
  terms,
  transferTerms,
  unitTerms,
  workTerms,
} from "../ui/glossary";
import { button, causeLegend, explained, facts, legend, meters, swatch } from "../ui/widgets";
import type { Entry } from "./rows";

const trackMeanings: Partial<Record<string, string>> = {
  stages: "One slice for each kernel launch.",
  steps: "One slice for each step of the grid: computed, masked or skipped.",
  causes: "Each run of straight-line code and each wait, divided by the causes of its cycles.",
  dma: "Each DMA, from its issue to its last byte.",
  link: "One direction of a link. Each slice is a remote DMA, for as long as it holds the link.",
  "HBM GB/s": "The HBM bandwidth in use. Reads and writes share it.",
  "VMEM KiB": "The space that the stage's buffers and spills take on each core.",
  "VMEM GB/s": "The rate of the core's loads and stores, as a mean over each run of straight-line code.",
};

function trackMeaning({ name }: Track): string {
  const unit = (unitTerms as Partial<Record<string, Term>>)[name.kind];
  if (unit) return `${unit.meaning}\nA slice lasts from an instruction's first operation to its last result.`;
  return trackMeanings[name.kind] ?? trackMeanings[name.title] ?? name.title;
}

export function trackTip({ track, isBrief }: Entry): string {
  return trackMeaning(track) + (isBrief ? `\nClick for all the tracks of chip ${String(track.name.chip)}.` : "");
}

function title({ event, track }: Slice): string {
  if (event.args.causes) return `Code, mostly ${causeTerms[event.cat as keyof typeof causeTerms].name}`;
  return track.isCounter ? track.name.title : event.name;
}

function counterValues({ event }: Slice): [string, string][] {
  return Object.entries(event.args).map(([key, value]) => [key, count(value as number)]);
}

export function sliceTip(slice: Slice): string {
  const { tensor, block, line } = slice.event.args;
  const lines = slice.track.isCounter
    ? counterValues(slice).map((pair) => pair.join(" "))
    : [counted(slice.end - slice.start, "cycle"), tensor && `${tensor}${block ?? ""}`, line];
  return [title(slice), ...lines].filter(Boolean).join("\n");
}

function sliceFacts(trace: Trace, slice: Slice): HTMLElement {
  const { args, cat } = slice.event;
  const length = slice.end - slice.start;
  const microseconds = (cycles: number) => cycles / trace.metadata.clock_ghz / 1000;
  const work = (workTerms as Partial<Record<string, Term>>)[cat];
  const flowing = microseconds(length - (args.startup ?? 0)) / 1e6;
  return facts([
    ["Track", `${slice.track.name.process}, ${slice.track.name.title}`],
    ["Start", `cycle ${count(slice.start)}`],
    Number.isFinite(length) && ["Length", `${counted(length, "cycle")}, ${duration(microseconds(length))}`],
    work !== undefined && ["Work", explained(work)],
    args.number !== undefined && ["Step number", count(args.number)],
    args.flops !== undefined && [terms.flops, flops(args.flops)],
    args.waited !== undefined && [terms.waited, counted(args.waited, "cycle")],
    args.tensor !== undefined && ["Block", h("code", {}, `${args.tensor}${args.block ?? ""}`)],
    args.from !== undefined && ["Goes", `from chip ${String(args.from)} to chip ${String(args.to)}`],
    args.bytes !== undefined && ["Size", bytes(args.bytes)],
    args.startup !== undefined && [terms.startup, counted(args.startup, "cycle")],
    args.bytes !== undefined && flowing > 0 && ["Rate", bandwidth(args.bytes / flowing)],
    ...(slice.track.isCounter ? counterValues(slice) : []),
  ]);
}

function regionMeters({ event: { args }, start, end }: Slice): Child {
  const byCause = args.causes;
  if (!byCause) return undefined;
  const charged = causes.filter((cause) => byCause[cause]);
  const busy = Object.entries(args.busy ?? {}) as [Unit, number][];
  return [
    h("h3", {}, explained(terms.causes)),
    meters(charged.map((key) => ({ term: causeTerms[key], share: byCause[key]! / (end - start), fill: color(key) }))),
    h("h3", {}, explained(terms.utilization)),
    meters(busy.map(([unit, share]) => ({ term: unitTerms[unit], share, fill: color(unit) }))),
  ];
}

function origin(trace: Trace, slice: Slice): Child {
  const id = trace.instructionOf(slice);
  const instruction = id && trace.instruction(id);
  if (!instruction) return undefined;
  const sourceLine = trace.metadata.sources[instruction.file]?.split("\n")[instruction.line - 1]?.trim();
  return [
    !slice.event.args.causes && [
      sourceLine && [h("h3", {}, slice.event.args.line), h("pre", {}, sourceLine)],
      h("h3", {}, `Instruction ${String(id.pc)}`),
      h("pre", {}, instruction.text),
    ],
    button("Show source", () => showInstruction(id)),
  ];
}

export function sliceDetails(trace: Trace, slice: Slice, show: (slice: Slice) => void): Child {
  const partner = trace.partnerOf(slice);
  const partnerLabel = isWait(slice) ? "Go to the awaited DMA" : "Go to the wait it ends";
  return [
    h("h2", {}, !slice.track.isCounter && swatch(color(slice.event.cat)), title(slice)),
    sliceFacts(trace, slice),
    regionMeters(slice),
    origin(trace, slice),
    partner && button(partnerLabel, () => show(partner)),
  ];
}

export function timelineHelp({ metadata, chips }: Trace): Child {
  const keys = (...names: string[]) => names.map((name) => h("kbd", {}, name));
  return [
    h("h2", {}, "Click a slice for its details"),
    facts([
      ["Zoom", ["wheel, or ", keys("W", "S")]],
      ["Pan", ["drag, or ", keys("A", "D")]],
      ["Select", keys("←", "→", "↑", "↓")],
      ["Fit selection", ["double click, or ", keys("F")]],
      ["Fit all", keys("0")],
      ["Search", keys("/")],
      ["Clear", keys("Esc")],
    ]),
    h("h3", {}, "Units and causes"),
    causeLegend(metadata.report),
    h("h3", {}, "Grid steps"),
    legend(workTerms),
    h("h3", {}, "Memory"),
    legend({ ...transferTerms, ...(chips > 1 && linkTerms), ...spaceTerms }),
    h(
      "p",
      { class: "quiet" },
      "Where slices are too many to draw, a track's height shows the share of time they cover.",
    ),
  ];
}
