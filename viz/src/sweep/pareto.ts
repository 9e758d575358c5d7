// Time against space, with the points that no other beats in both.
import * as Plot from "@observablehq/plot";
import type { Point } from "../data/sweep";
import { annotate, chart, eachShape } from "../ui/chart";
import { color } from "../ui/colors";
import { card, legend } from "../ui/widgets";
import { pointTip, type Subject } from "./subject";

/** Values that are round in `base`, spread over a logarithmic axis. */
function powerTicks(values: number[], steps: number[], base: number): number[] | number {
  const [low, high] = [Math.min(...values) / 1.15, Math.max(...values) * 1.15];
  const ticks = Array.from({ length: 64 }, (_, i) => steps.map((step) => step * base ** (i - 4)))
    .flat()
    .filter((tick) => tick >= low && tick <= high);
  return ticks.length < 2 ? [low * 1.15, high / 1.15] : ticks.filter((_, i) => i % Math.ceil(ticks.length / 7) === 0);
}

export function paretoPlot<R>(points: Point<R>[], subject: Subject<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { time, space } = subject;
  const dots = points.flatMap((point) =>
    point.report ? { point, x: space.of(point.report), y: time.of(point.report) } : [],
  );
  const front = dots.filter(({ point }) => point.pareto).sort((a, b) => a.x - b.x);
  // Each group of a sweep has a front of its own, and one line through several would mislead.
  const isOneFront = front.every((dot, i) => i === 0 || dot.y <= front[i - 1]!.y);
  const drawn = [...dots.filter(({ point }) => !point.pareto), ...front];
  const [xs, ys] = [dots.map(({ x }) => x), dots.map(({ y }) => y)];
  const padded = (values: number[]) => [Math.min(...values) / 1.15, Math.max(...values) * 1.15];

  const plot = chart(() => ({
    height: 340,
    marginLeft: 64,
    marginTop: 28,
    marginBottom: 40,
    marginRight: 28,
    grid: true,
    x: {
      type: "log",
      domain: padded(xs),
      label: space.term.name,
      ticks: powerTicks(xs, [1], 2),
      tickFormat: space.format,
    },
    y: {
      type: "log",
      domain: padded(ys),
      label: time.term.name,
      ticks: powerTicks(ys, [1, 1.5, 2, 3, 5, 7], 10),
      tickFormat: time.format,
    },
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
