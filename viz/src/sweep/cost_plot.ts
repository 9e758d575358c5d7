// A serving sweep's cost against its latency, with the limit and the cheapest point within it.
import * as Plot from "@observablehq/plot";
import type { Point } from "../data/sweep";
import { annotate, chart, eachShape, logScale } from "../ui/chart";
import { color, seriesColor } from "../ui/colors";
import { h } from "../ui/dom";
import { card, swatch } from "../ui/widgets";
import { describePoint, labelOf, rankOf } from "./keys";
import type { Ranking } from "./ranking";
import { ringed, scatterFrame } from "./scatter";
import { isTooSlow, pointTip } from "./subject";

const mostColours = 8;

/** Those that no other beats in both, from left to right. */
function frontOf<Dot extends { x: number; y: number }>(dots: Dot[]): Dot[] {
  const front: Dot[] = [];
  for (const dot of [...dots].sort((a, b) => a.x - b.x || a.y - b.y)) {
    if (dot.y < (front.at(-1)?.y ?? Infinity)) front.push(dot);
  }
  return front;
}

export function costPlot<R>({ ranked, variedKeys, subject }: Ranking<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { time, goal: cost, serving } = subject;
  const colourable = variedKeys.filter(({ values }) => values.length <= mostColours);
  const hueKey = colourable.find(({ key }) => key === "slice") ?? colourable[0];
  const dots = ringed(
    ranked.flatMap((point) => {
      const { report } = point;
      if (!report) return [];
      const hue = seriesColor(hueKey ? rankOf(point, hueKey) : 0);
      return { point, hue, x: time.of(report), y: cost.of(report), isSlow: isTooSlow(point, subject) };
    }),
  );
  type Dot = (typeof dots)[number];
  const best = dots.find(({ point }) => point === ranked[0])!;
  const limits = [...new Set(ranked.flatMap(({ report }) => (report && serving?.limit(report)) ?? []))];
  const ends = (values: number[]) => [Math.min(...values) / 1.2, Math.max(...values) * 1.2] as const;
  const [[left, right], [low, high]] = [ends([...dots.map(({ x }) => x), ...limits]), ends(dots.map(({ y }) => y))];
  const outcome = best.isSlow ? "None is fast enough. Fastest" : "Cheapest";
  const bestLabel = `${outcome}: ${cost.format(best.y)}, in ${time.format(best.x)}`;
  const halo = { stroke: color("surface"), fill: color("text"), pointerEvents: "none" };

  const plot = chart((width) => ({
    ...scatterFrame,
    x: { ...logScale(left, right, 10, time.format, Math.floor(width / 80)), label: time.term.name },
    y: { ...logScale(low / 1.1, high, 10, cost.format), label: cost.term.name },
    marks: [
      limits.length === 1
        ? Plot.rectX(limits, { x1: Plot.identity, x2: right, fill: color("warning"), fillOpacity: 0.08 })
        : null,
      Plot.ruleX(limits, {
        stroke: color("warning"),
        strokeDasharray: "5 3",
        ariaLabel: (limit: number) => `Limit of ${time.format(limit)}`,
      }),
      Plot.text(limits, {
        ...halo,
        x: Plot.identity,
        frameAnchor: "top",
        dy: -14,
        text: (limit: number) => `limit: ${time.format(limit)}`,
      }),
      Plot.line(frontOf(dots), { x: "x", y: "y", stroke: color("muted"), strokeWidth: 1, curve: "step-after" }),
      Plot.dot([best], { x: "x", y: "y", r: best.radius + 5, stroke: color("text"), ariaLabel: () => bestLabel }),
      Plot.dot(dots, {
        x: "x",
        y: "y",
        r: "radius",
        sort: null,
        stroke: "hue",
        fill: ({ hue, isSlow }: Dot) => (isSlow ? color("surface") : hue),
        render: eachShape(dots, (shape, { point }) => annotate(shape, pointTip(point, subject), () => pick(point))),
      }),
      Plot.text([best], {
        ...halo,
        x: "x",
        y: "y",
        dy: 20,
        textAnchor: best.x ** 2 > left * right ? "end" : "start",
        fontWeight: 600,
        text: () => [bestLabel, describePoint(best.point, variedKeys)].filter(Boolean).join(", at "),
      }),
    ],
  }));
  const hues = new Map(dots.map(({ point, hue }) => [hueKey && labelOf(point, hueKey), hue]));
  return card(
    { name: "Cost against latency", meaning: "Lower and further left is better. Rejected points are left out." },
    plot,
    h(
      "div",
      { class: "legend" },
      hueKey?.labels.map(
        (label) => hues.has(label) && h("span", {}, swatch(hues.get(label)!), `${hueKey.name} = ${label}`),
      ),
      limits.length > 0 && [h("span", {}, "● fast enough"), h("span", {}, "○ too slow")],
      h("span", {}, "— the least cost at each latency"),
    ),
  );
}
