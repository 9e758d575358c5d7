// One metric over two swept keys. Each cell shows the best of its points.
import * as Plot from "@observablehq/plot";
import { isSame, type Point, type SweptKey } from "../data/sweep";
import { annotate, chart, eachShape } from "../ui/chart";
import { color, heatColor } from "../ui/colors";
import { type Child, fill, h } from "../ui/dom";
import { setting } from "../ui/format";
import { card, choice, heatLegend, keepingFocus } from "../ui/widgets";
import { type Metric, metricsOf, pointTip, statusName, type Subject } from "./subject";

interface Cell<R> {
  x: string;
  y: string;
  point: Point<R>;
  value: number | undefined;
}

export class HeatMap<R> {
  readonly element = h("div");
  /** The columns' key, the rows' key, then the rest. */
  private readonly keys: SweptKey[];
  private readonly fixed = new Map<string, unknown>();
  private metric: Metric<R>;

  /** `ranked` has the best point first, and the rejected ones last. */
  constructor(
    private readonly ranked: Point<R>[],
    private readonly allKeys: SweptKey[],
    groupKeys: SweptKey[],
    private readonly subject: Subject<R>,
    private readonly pick: (point: Point<R>) => void,
  ) {
    this.keys = [...allKeys].sort((a, b) => b.values.length - a.values.length);
    // The best of several chips or shapes says little, so the map starts within the best point's group.
    for (const { key } of groupKeys) this.fixed.set(key, ranked[0]?.values[key]);
    this.metric = subject.goal;
    this.render();
  }

  private cells(): Cell<R>[] {
    const [columns, rows, ...rest] = this.keys;
    const cells = new Map<string, Cell<R>>();
    for (const point of this.ranked) {
      if (rest.some(({ key }) => this.fixed.has(key) && !isSame(this.fixed.get(key), point.values[key]))) continue;
      const [x = "", y = ""] = [columns, rows].map((axis) => axis && setting(point.values[axis.key]));
      const place = JSON.stringify([x, y]);
      if (!cells.has(place))
        cells.set(place, { x, y, point, value: point.report ? this.metric.of(point.report) : undefined });
    }
    return [...cells.values()];
  }

  private controls(): Child {
    const { keys, allKeys, fixed } = this;
    const metrics = metricsOf(this.subject);
    const menu = (label: string, options: string[], chosen: number, change: (index: number) => void) =>
      choice(label, options, chosen, (index) => {
        change(index);
        this.render();
      });
    const names = allKeys.map(({ name }) => name);
    const axisMenu = (label: string, slot: number) =>
      menu(label, names, allKeys.indexOf(keys[slot]!), (i) => {
        const from = keys.indexOf(allKeys[i]!);
        [keys[slot], keys[from]] = [keys[from]!, keys[slot]!];
      });
    const cutMenu = ({ key, name, values }: SweptKey) => {
      const chosen = fixed.has(key) ? values.findIndex((value) => isSame(value, fixed.get(key))) + 1 : 0;
      return menu(`At ${name}`, ["the best", ...values.map(setting)], chosen, (i) => {
        if (i === 0) fixed.delete(key);
        else fixed.set(key, values[i - 1]);
      });
    };
    const metricNames = metrics.map(({ term }) => term.name);
    return [
      menu("Show", metricNames, metrics.indexOf(this.metric), (i) => (this.metric = metrics[i]!)),
      keys.length > 1 && [axisMenu("Columns", 0), axisMenu("Rows", 1)],
      keys.slice(2).map(cutMenu),
    ];
  }

  private render(): void {
    const { format, higherIsBetter } = this.metric;
    const [columns, rows] = this.keys;
    const cells = this.cells();
    const values = cells.flatMap(({ value }) => value ?? []);
    const ends = [Math.min(...values), Math.max(...values)];
    const [best = 0, worst = 0] = higherIsBetter ? ends.reverse() : ends;
    // By ratios, so that one very slow point does not wash out the differences among the fast ones.
    const warp = Math.min(best, worst) > 0 ? Math.log : (value: number) => value;
    const merit = (value: number) => (best === worst ? 1 : (warp(value) - warp(worst)) / (warp(best) - warp(worst)));
    const [xs = [""], ys = [""]] = [columns, rows].map((axis) => axis?.values.map(setting));

    const map = chart((width) => {
      const marginLeft = 34 + 7 * Math.min(Math.max(...ys.map((y) => y.length)), 24);
      const hasRoom = (width - marginLeft) / xs.length > 64;
      const label = ({ value, point }: Cell<R>) => {
        if (value === undefined) return hasRoom ? `✕ ${statusName(point)}` : "✕";
        return hasRoom ? format(value) : "";
      };
      return {
        height: 44 + ys.length * Math.max(24, Math.min(56, 260 / ys.length)),
        marginLeft,
        marginTop: 4,
        marginBottom: 40,
        padding: 0.04,
        x: { type: "band", domain: xs, label: columns?.name ?? null, tickSize: 0 },
        y: { type: "band", domain: ys, label: rows?.name ?? null, tickSize: 0 },
        color: { type: "identity" },
        marks: [
          Plot.cell(cells, {
            x: "x",
            y: "y",
            rx: 3,
            fill: ({ value }: Cell<R>) => (value === undefined ? color("background") : heatColor(merit(value))),
            stroke: ({ value }: Cell<R>) => (value === best ? color("text") : "none"),
            strokeWidth: 2,
            render: eachShape(cells, (shape, { point }) => {
              annotate(shape, pointTip(point, this.subject), () => this.pick(point));
            }),
          }),
          Plot.text(cells, {
            x: "x",
            y: "y",
            text: label,
            fill: ({ value }: Cell<R>) => color(value === undefined ? "muted" : "text"),
            pointerEvents: "none",
          }),
        ],
      };
    });
    const content = card(
      {
        name: "Heat map",
        meaning: "Stronger colour is better, and the best cell is outlined. ✕ marks a rejected point.",
      },
      h("div", { class: "toolbar" }, this.controls()),
      map,
      values.length > 0 && heatLegend(format(worst), format(best)),
    );
    keepingFocus(this.element, () => fill(this.element, content));
  }
}
