// Time against space, with the points that no other beats in both.
import * as Plot from "@observablehq/plot";
import type { Point } from "../data/sweep";
import { annotate, chart, eachShape, logScale } from "../ui/chart";
import { color } from "../ui/colors";
import { card, legend } from "../ui/widgets";
import { type Metric, pointTip, type Subject } from "./subject";

export function paretoPlot<R>(points: Point<R>[], subject: Subject<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { time, space } = subject;
  const dots = points.flatMap((point) =>
    point.report ? { point, x: space.of(point.report), y: time.of(point.report) } : [],
  );
  const front = dots.filter(({ point }) => point.pareto).sort((a, b) => a.x - b.x);
  // Each group of a sweep has a front of its own, and one line through several would mislead.
  const isOneFront = front.every((dot, i) => i === 0 || dot.y <= front[i - 1]!.y);
  const drawn = [...dots.filter(({ point }) => !point.pareto), ...front];
  const scale = (values: number[], base: 2 | 10, { term, format }: Metric<R>) => ({
    ...logScale(Math.min(...values) / 1.15, Math.max(...values) * 1.15, base, format),
    label: term.name,
  });

  const plot = chart(() => ({
    height: 340,
    marginLeft: 64,
    marginTop: 28,
    marginBottom: 40,
    marginRight: 28,
    x: scale(
      dots.map(({ x }) => x),
      2,
      space,
    ),
    y: scale(
      dots.map(({ y }) => y),
      10,
      time,
    ),
    color: { type: "identity" },
    marks: [
      isOneFront ? Plot.line(front, { x: "x", y: "y", curve: "step-after", stroke: color("accent") }) : null,
      Plot.dot(drawn, {
        x: "x",
        y: "y",
        r: 5,
        fill: ({ point }: (typeof dots)[number]) => color(point.pareto ? "accent" : "latency"),
        stroke: color("surface"),
        render: eachShape(drawn, (shape, { point }) => annotate(shape, pointTip(point, subject), () => pick(point))),
      }),
    ],
  }));
  return card(
    { name: `${time.term.name} against ${space.term.name}`, meaning: "Lower and further left is better." },
    plot,
    legend({
      accent: { name: "Pareto front", meaning: "No other point of its group is both faster and smaller." },
      latency: { name: "Other points", meaning: "Another point is both faster and smaller." },
    }),
  );
}
