// Time against space. Each group has a front of the points that no other beats in both.
import * as Plot from "@observablehq/plot";
import type { Point } from "../data/sweep";
import { annotate, chart, eachShape, logScale } from "../ui/chart";
import { color, seriesColor } from "../ui/colors";
import { h } from "../ui/dom";
import { card, swatch } from "../ui/widgets";
import { describePoint, rankOf } from "./keys";
import type { Ranking } from "./ranking";
import { dotRadius, ringed, scatterFrame } from "./scatter";
import { type Metric, pointTip } from "./subject";

const mostInLegend = 8;
/** In pixels: a label such as "1.00 MiB", a gap, and its share of the margins. */
const widthPerTick = 100;

export function paretoPlot<R>(
  { ranked: points, groupKeys, subject }: Ranking<R>,
  pick: (point: Point<R>) => void,
): HTMLElement {
  const { time, space } = subject;
  const groupOf = (point: Point<R>) => describePoint(point, groupKeys);
  const byValues = (a: Point<R>, b: Point<R>) =>
    groupKeys.reduce((order, key) => order || rankOf(a, key) - rankOf(b, key), 0);
  const groups = [...new Set([...points].sort(byValues).map(groupOf))];
  const hueOf = (group: string) => seriesColor(groups.length > mostInLegend ? 0 : groups.indexOf(group));
  const dots = ringed(
    points.flatMap((point) => {
      const { report } = point;
      return report ? { point, group: groupOf(point), x: space.of(report), y: time.of(report) } : [];
    }),
  );
  type Dot = (typeof dots)[number];
  const scale = (axis: "x" | "y", base: 2 | 10, { term, format }: Metric<R>, mostTicks?: number) => {
    const values = dots.map((dot) => dot[axis]);
    return {
      ...logScale(Math.min(...values) / 1.15, Math.max(...values) * 1.15, base, format, mostTicks),
      label: term.name,
    };
  };
  const place = { x: "x", y: "y", stroke: ({ group }: Dot) => hueOf(group) };

  const plot = chart((width) => ({
    ...scatterFrame,
    x: scale("x", 2, space, Math.max(2, Math.floor(width / widthPerTick))),
    y: scale("y", 10, time),
    marks: [
      Plot.line(
        dots.filter(({ point }) => point.pareto),
        { ...place, z: "group", sort: "x", curve: "step-after" },
      ),
      Plot.dot(dots, {
        ...place,
        r: "radius",
        sort: null,
        fill: ({ point, group, radius }: Dot) =>
          point.pareto && radius === dotRadius ? hueOf(group) : color("surface"),
        strokeWidth: ({ point }: Dot) => (point.pareto ? 2.5 : 1),
        render: eachShape(dots, (shape, { point }) => annotate(shape, pointTip(point, subject), () => pick(point))),
      }),
    ],
  }));
  const named = groups.length > 1 && groups.length <= mostInLegend ? groups : [];
  return card(
    { name: `${time.term.name} against ${space.term.name}`, meaning: "Lower and further left is better." },
    plot,
    h(
      "div",
      { class: "legend" },
      named.map((group) => h("span", {}, swatch(hueOf(group)), group)),
      h("span", { tip: "No other point of its group is both faster and smaller." }, "● on the Pareto front"),
      h("span", { tip: "Another point of its group is both faster and smaller." }, "○ behind it"),
      dots.some(({ radius }) => radius > dotRadius) &&
        h("span", { tip: "Each ring is a point." }, "◎ points that coincide"),
    ),
  );
}
