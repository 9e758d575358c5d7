// Metrics against one swept key, with a line for each combination of the others.
import * as Plot from "@observablehq/plot";
import type { Point } from "../data/sweep";
import { address } from "../ui/address";
import { annotate, chart, eachShape } from "../ui/chart";
import { seriesColor } from "../ui/colors";
import { h } from "../ui/dom";
import { setting } from "../ui/format";
import { live } from "../ui/live";
import { card, choice, swatch } from "../ui/widgets";
import { describePoint, labelOf, type SweptKey } from "./keys";
import type { Ranking } from "./ranking";
import { type Metric, pointTip } from "./subject";

const isNumeric = ({ values }: SweptKey) => values.every((value) => typeof value === "number");

function axisOf(key: SweptKey): Plot.ScaleOptions {
  if (!isNumeric(key)) return { type: "point", domain: key.labels, label: key.name };
  const ticks = key.values as number[];
  const isEven = ticks.every((tick, i) => i < 2 || tick - ticks[i - 1]! === ticks[1]! - ticks[0]!);
  const thinned = ticks.filter((_, i) => i % Math.ceil(ticks.length / 10) === 0);
  return { type: isEven ? "linear" : "symlog", ticks: thinned, tickFormat: setting, inset: 16, label: key.name };
}

/** Later lines have wider gaps and smaller dots, so one that lies on another, as "auto" does, leaves it in sight. */
function lineStyle(index: number, lines: number) {
  const under = 1 - index / Math.max(lines - 1, 1);
  const gap = 20 * (1 - under);
  return { hue: seriesColor(index), dashes: `${String(36 - gap)} ${String(gap)}`, radius: 3.5 + 3 * under };
}

export function trendCharts<R>(ranking: Ranking<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { points, variedKeys: keys, subject } = ranking;
  return live(h("div", { class: "cards wide" }), () => {
    const named = (wanted: string | undefined) => keys.find(({ name }) => name === wanted);
    const along = named(address.get("against")) ?? named("batch") ?? keys.find(isNumeric) ?? keys[0]!;
    const others = keys.filter((key) => key !== along);
    const lines = [...new Set(points.map((point) => describePoint(point, others)))];
    const trend = ({ term, of, format }: Metric<R>, i: number) => {
      const dots = points.flatMap((point) => {
        const line = describePoint(point, others);
        const x = isNumeric(along) ? point.values[along.key] : labelOf(point, along);
        return point.report
          ? { point, line, x, y: of(point.report), ...lineStyle(lines.indexOf(line), lines.length) }
          : [];
      });
      const plot = chart(() => ({
        height: 280,
        marginLeft: 60,
        marginTop: 16,
        marginBottom: 40,
        x: axisOf(along),
        y: { zero: true, nice: true, grid: true, ticks: 5, tickFormat: format, label: null },
        color: { type: "identity" },
        r: { type: "identity" },
        marks: [
          lines.map((name, index) => {
            const own = dots.filter(({ line }) => line === name);
            const { hue, dashes } = lineStyle(index, lines.length);
            const style = {
              x: "x",
              y: "y",
              stroke: hue,
              strokeWidth: 3,
              strokeDasharray: dashes,
              strokeLinecap: "butt",
            };
            return isNumeric(along) ? Plot.line(own, { ...style, sort: "x" }) : Plot.ruleX(own, style);
          }),
          Plot.dot(dots, {
            x: "x",
            y: "y",
            r: "radius",
            fill: "hue",
            sort: null,
            render: eachShape(dots, (shape, { point }) => annotate(shape, pointTip(point, subject), () => pick(point))),
          }),
        ],
      }));
      const names = keys.map(({ name }) => name);
      return card(
        { name: `${term.name} against ${along.name}`, meaning: `${term.meaning} Rejected points are left out.` },
        plot,
        h(
          "div",
          { class: "legend" },
          others.length > 0 && lines.map((line, index) => h("span", {}, swatch(seriesColor(index)), line)),
          i === 0 &&
            keys.length > 1 &&
            choice("Against", names, keys.indexOf(along), (index) => address.go({ against: names[index] })),
        ),
      );
    };
    return subject.trends.map(trend);
  });
}
