// The Tiles view: a stage's grid as a map over two of its axes, with one step's details beside it.
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import type { Links } from "../links";
import { color, heatColor } from "../ui/colors";
import { type Child, fill, h } from "../ui/dom";
import { bytes, count, counted, flops } from "../ui/format";
import { type Term, terms, workTerms } from "../ui/glossary";
import { numeric, Table, textual } from "../ui/table";
import {
  button,
  card,
  choice,
  explained,
  facts,
  heatLegend,
  keepingFocus,
  legend,
  notice,
  swatch,
} from "../ui/widgets";
import { CellMap, wrapped } from "./cell_map";
import { PagesCard } from "./pages";
import { gridSteps, type Step, waitsOf } from "./steps";

interface Measure {
  term: Term;
  of: (step: Step) => number;
  format: (value: number) => string;
  label: (value: number) => string;
}

const inCycles = { format: (value: number) => counted(value, "cycle"), label: count };
const measures: Measure[] = [
  { term: terms.cycles, of: (step) => step.cycles, ...inCycles },
  { term: terms.waited, of: (step) => step.waited, ...inCycles },
  { term: terms.fetched, of: (step) => step.fetchedBytes, format: bytes, label: bytes },
];

interface Axis {
  place: number;
  name: string;
  extent: number;
  /** The index at which the map cuts this axis, unless it runs along it. */
  at: number;
}

class TilesView {
  readonly element: HTMLElement;
  private readonly grid = h("div");
  private readonly details = h("aside", { class: "details", "aria-label": "Step", "aria-live": "polite" });
  private readonly pages: PagesCard;
  private stage = 0;
  private steps: Step[] = [];
  /** Those with more than one index. The last two are the map's rows and columns. */
  private axes: Axis[] = [];
  private measure: Measure | undefined;
  private map: CellMap<Step> | undefined;
  private picked: Step | undefined;

  constructor(
    private readonly trace: Trace,
    private readonly allSteps: Step[],
    private readonly links: Links,
  ) {
    this.pages = new PagesCard(trace);
    this.element = h(
      "div",
      { class: "tiles full" },
      h("div", { class: "cards maps" }, this.grid, this.pages.element),
      this.details,
    );
    this.showStage(allSteps[0]!.stage);
  }

  private showStage(stage: number): void {
    this.stage = stage;
    this.steps = this.allSteps.filter((step) => step.stage === stage);
    // Where every step does the same kind of work, their lengths say more.
    if (new Set(this.steps.map(({ work }) => work)).size === 1) this.measure ??= measures[0];
    const first = this.steps[0]?.indices ?? [];
    this.axes = first
      .map((at, place) => {
        const declared = this.trace.metadata.stages[stage]?.grid[place];
        const extent = this.steps.reduce(
          (most, step) => Math.max(most, step.indices[place]! + 1),
          declared?.extent ?? 0,
        );
        return { place, name: declared?.name ?? `axis ${String(place)}`, extent, at };
      })
      .filter(({ extent }) => extent > 1);
    this.render();
  }

  private controls(): Child {
    const { axes } = this;
    const changing = (change: (index: number) => void) => (index: number) => {
      change(index);
      this.render();
    };
    const stages = [...new Set(this.allSteps.map(({ stage }) => stage))];
    const stageNames = stages.map((stage) => this.trace.metadata.stages[stage]?.name ?? "");
    const inOrder = [...axes].sort((a, b) => a.place - b.place);
    const axisChoice = (label: string, slot: number) =>
      choice(
        label,
        inOrder.map(({ name }) => name),
        inOrder.indexOf(axes[slot]!),
        changing((i) => {
          const from = axes.indexOf(inOrder[i]!);
          [axes[slot], axes[from]] = [axes[from]!, axes[slot]!];
        }),
      );
    const indices = (axis: Axis) => Array.from({ length: axis.extent }, (_, i) => String(i));
    return [
      stages.length > 1 && choice("Stage", stageNames, stages.indexOf(this.stage), (i) => this.showStage(stages[i]!)),
      choice(
        "Colour by",
        ["Work", ...measures.map(({ term }) => term.name)],
        this.measure ? measures.indexOf(this.measure) + 1 : 0,
        changing((i) => (this.measure = measures[i - 1])),
      ),
      axes.length > 1 && [axisChoice("Rows", axes.length - 2), axisChoice("Columns", axes.length - 1)],
      axes.slice(0, -2).map((axis) =>
        choice(
          `At ${axis.name}`,
          indices(axis),
          axis.at,
          changing((i) => (axis.at = i)),
        ),
      ),
    ];
  }

  private render(): void {
    const { axes, measure } = this;
    const cuts = axes.slice(0, -2);
    const [columns, rows] = [axes.at(-1), axes.at(-2)];
    const shown = this.steps.filter(({ indices }) => cuts.every(({ place, at }) => indices[place] === at));
    const frame = columns && rows ? { x: columns, y: rows } : wrapped(columns?.name ?? "step", columns?.extent ?? 1);
    const largest = measure ? this.steps.reduce((most, step) => Math.max(most, measure.of(step)), 0) : 0;

    const cells = shown.map((step) => {
      const along = columns ? step.indices[columns.place]! : 0;
      const figures = measures.map(({ term, of, format }) => `${term.name}: ${format(of(step))}`);
      return {
        item: step,
        x: along % frame.x.extent,
        y: rows ? step.indices[rows.place]! : Math.floor(along / frame.x.extent),
        fill: measure ? heatColor(measure.of(step) / (largest || 1)) : color(step.work),
        label: measure?.label(measure.of(step)) ?? count(step.cycles),
        tip: [`${step.slice.event.name}, ${step.work}`, ...figures].join("\n"),
      };
    });
    this.map = new CellMap(cells, frame, (step) => this.pick(step));
    this.map.element.setAttribute("aria-label", "Grid map");

    const tally = Object.entries(workTerms).map(([work, term]): [string, Term] => {
      const steps = this.steps.filter((step) => step.work === work).length;
      return [work, { name: `${count(steps)} ${work}`, meaning: `${term.meaning} The count is for the whole stage.` }];
    });
    const content = card(
      {
        name: "Grid",
        meaning:
          "One cell for each step of the kernel's grid, labelled with its cycles or the chosen measure. A blank one did not run or is not recorded.",
      },
      h("div", { class: "toolbar" }, this.controls()),
      this.map.element,
      measure ? heatLegend("0", measure.format(largest)) : legend(Object.fromEntries(tally)),
    );
    keepingFocus(this.grid, () => fill(this.grid, content));
    const step = shown.find((each) => each === this.picked) ?? shown[0];
    if (step) this.pick(step);
  }

  private pick(step: Step): void {
    const { trace, links } = this;
    this.picked = step;
    this.map?.mark([step]);
    this.pages.mark(step.transfers);

    const names = trace.metadata.stages[step.stage]?.grid ?? [];
    const place = step.indices.map((index, i) => `${names[i]?.name ?? "?"} = ${String(index)}`).join(", ");
    const block = ({ event }: Slice) => `${event.name}${event.args.block ?? ""}`;
    const waits = waitsOf(trace, step);
    const waitColumns = [
      textual<Slice>("Waited for", (wait) => block(trace.partnerOf(wait) ?? wait)),
      numeric<Slice>(terms.cycles, ({ start, end }) => end - start, count),
    ];
    const transferColumns = [
      textual("DMAs started", block),
      numeric<Slice>("Size", ({ event }) => event.args.bytes, bytes),
    ];
    fill(
      this.details,
      h("h2", {}, swatch(color(step.work)), place || "The only step"),
      facts([
        ["Work", explained(workTerms[step.work])],
        ["Ran on", step.slice.track.name.process],
        [terms.flops, flops(step.slice.event.args.flops ?? 0)],
        ...measures.map(({ term, of, format }): [Term, string] => [term, format(of(step))]),
      ]),
      button("Show in timeline", () => links.showSlice(step.slice)),
      waits.length > 0 && new Table(waitColumns, waits, links.showSlice).element,
      step.transfers.length > 0 && new Table(transferColumns, step.transfers, links.showSlice).element,
    );
  }
}

export function tilesView(trace: Trace, links: Links): HTMLElement {
  const steps = gridSteps(trace);
  return steps.length > 0
    ? new TilesView(trace, steps, links).element
    : notice("note", "The trace holds no grid step.");
}
