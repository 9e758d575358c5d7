// A stage's grid as a map over two of its axes. It cuts the other axes at the picked step.
import type { GridAxis } from "../data/report";
import { address, watch } from "../ui/address";
import { arranged, axisMenus } from "../ui/axes";
import { color, heatColor } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { count } from "../ui/format";
import { blameTerms, type Term, workTerms } from "../ui/glossary";
import { live } from "../ui/live";
import { card, choice, heatLegend, legend } from "../ui/widgets";
import { type Blame, blameLegend } from "./blame";
import { CellMap, wrapped } from "./cell_map";
import { type Measure, type Step } from "./steps";

interface Axis extends GridAxis {
  /** In a step's indices. */
  place: number;
}

/** Those with more than one index. */
function axesOf(steps: Step[], grid: GridAxis[]): Axis[] {
  return grid
    .map(({ name, extent }, place) => ({
      name,
      place,
      extent: steps.reduce((most, { indices }) => Math.max(most, (indices[place] ?? 0) + 1), extent),
    }))
    .filter(({ extent }) => extent > 1);
}

/** Undefined stands for the kind of work. Where every step does the same kind, their lengths say more. */
function chosenMeasure(measures: Measure[], steps: Step[]): Measure | undefined {
  const isUniform = steps.every(({ work }) => work === steps[0]!.work);
  const name = address.get("colour") ?? (isUniform ? measures[0]!.term.name : "");
  return measures.find(({ term }) => term.name === name);
}

function measureMenu(measures: Measure[], measure: Measure | undefined): HTMLElement {
  const names = ["Work", ...measures.map(({ term }) => term.name)];
  return choice("Colour by", names, names.indexOf(measure?.term.name ?? "Work"), (i) =>
    address.go({ colour: names[i] }),
  );
}

/** It offers the indices that were recorded, and picks the step there that is most like the picked one. */
function cutMenu({ name, place }: Axis, at: number, steps: Step[], picked: () => Step): HTMLElement {
  const recorded = [...new Set(steps.map(({ indices }) => indices[place]!))].sort((a, b) => a - b);
  return choice(`At ${name}`, recorded.map(String), recorded.indexOf(at), (i) => {
    const from = picked().indices;
    const likeness = ({ indices }: Step) => indices.filter((index, axis) => index === from[axis]).length;
    const there = steps.filter(({ indices }) => indices[place] === recorded[i]);
    address.go({ step: there.reduce((best, step) => (likeness(step) > likeness(best) ? step : best)).id });
  });
}

function workLegend(steps: Step[]): HTMLElement {
  const tally = Object.entries(workTerms).flatMap(([work, { meaning }]): [string, Term][] => {
    const { length } = steps.filter((step) => step.work === work);
    const term = { name: `${count(length)} ${work}`, meaning: `${meaning} The count is for the whole stage.` };
    return length > 0 ? [[work, term]] : [];
  });
  return legend(Object.fromEntries(tally));
}

const gridTerm = {
  name: "Grid",
  meaning:
    "One cell for each step of the kernel's grid, labelled with its cycles or the chosen measure. " +
    "A blank one did not run or is not recorded.",
};

/** `picked` reads the address. */
export function gridCard(
  steps: Step[],
  grid: GridAxis[],
  measures: Measure[],
  picked: () => Step,
  blameOf: (step: Step) => Blame | undefined,
): Child {
  const axes = axesOf(steps, grid);
  return live(h("div"), () => {
    const order = arranged([...axes].reverse());
    const [columns, rows] = order;
    const cuts = axes.filter((axis) => axis !== columns && axis !== rows);
    const at = cuts.map(({ place }) => address.derive(() => picked().indices[place]!));
    const shown = steps.filter(({ indices }) => cuts.every(({ place }, i) => indices[place] === at[i]));
    const frame = columns && rows ? { x: columns, y: rows } : wrapped(columns?.name ?? "step", columns?.extent ?? 1);
    const measure = chosenMeasure(measures, steps);
    const largest = measure ? steps.reduce((most, step) => Math.max(most, measure.of(step)), 0) : 0;

    const cells = shown.map((step) => {
      const along = columns ? step.indices[columns.place]! : 0;
      const figures = measures.map(({ term, of, format }) => `${term.name}: ${format(of(step))}`);
      const blame = blameOf(step);
      return {
        item: step,
        blame,
        x: along % frame.x.extent,
        y: rows ? step.indices[rows.place]! : Math.floor(along / frame.x.extent),
        fill: measure && !blame ? heatColor(measure.of(step) / (largest || 1)) : color(blame ?? step.work),
        label: measure?.label(measure.of(step)) ?? count(step.cycles),
        tip: [`${step.slice.event.name}, ${step.work}`, ...figures, ...(blame ? [blameTerms[blame].name] : [])].join(
          "\n",
        ),
      };
    });
    const map = new CellMap(cells, frame, ({ id }) => ({ step: id }));
    map.element.setAttribute("aria-label", "Grid map");
    watch(map.element, () => map.mark([picked()]));

    const cutMenus = cuts.map((axis, i) => cutMenu(axis, at[i]!, steps, picked));
    return card(
      gridTerm,
      h("div", { class: "toolbar" }, measureMenu(measures, measure), axisMenus(axes, order), cutMenus),
      map.element,
      measure ? heatLegend("0", measure.format(largest)) : workLegend(steps),
      blameLegend(cells),
    );
  });
}
