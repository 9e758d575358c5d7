// One metric over two swept keys, within the picked point's group. Each cell shows the best of its points.
import type { Point } from "../data/sweep";
import { address } from "../ui/address";
import { arranged, axisMenus } from "../ui/axes";
import { heatColor } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { live } from "../ui/live";
import { card, choice, heatLegend } from "../ui/widgets";
import { labelOf, rankOf, type SweptKey } from "./keys";
import type { Ranking } from "./ranking";
import { isTooSlow, type Metric, metricsOf, pointTip, statusName } from "./subject";

const heatTerm = {
  name: "Heat map",
  meaning:
    "Stronger colour is better, and the best cell is outlined. ✕ marks a rejected point. One that is too slow has no colour.",
};

/** The labels that these points have, in the key's order. */
function labelsAmong(points: Point<unknown>[], key: SweptKey | undefined): string[] {
  if (!key) return [""];
  const ranks = new Set(points.map((point) => rankOf(point, key)));
  return key.labels.filter((_, rank) => ranks.has(rank));
}

/** Choosing another group picks its best point, so that the rest of the page follows. */
function groupMenu<R>(ranking: Ranking<R>, key: SweptKey, at: string): HTMLElement {
  return choice(`At ${key.name}`, key.labels, key.labels.indexOf(at), (rank) => {
    const { picked, groupKeys } = ranking;
    const likeness = (point: Point<R>) =>
      groupKeys.filter((each) => rankOf(point, each) === rankOf(picked, each)).length;
    const there = ranking.ranked.filter((point) => rankOf(point, key) === rank);
    ranking.pick(there.reduce((best, point) => (likeness(point) > likeness(best) ? point : best)));
  });
}

/** Narrows the points on each key that is no axis. A menu offers only values that leave some point. */
function cut<R>(ranking: Ranking<R>, axes: (SweptKey | undefined)[]): { points: Point<R>[]; menus: Child } {
  let points = ranking.ranked;
  const narrow = (key: SweptKey, at: string) => (points = points.filter((point) => labelOf(point, key) === at));
  const menus = ranking.variedKeys
    .filter((key) => !axes.includes(key))
    .map((key) => {
      if (ranking.groupKeys.includes(key)) {
        const at = address.derive(() => labelOf(ranking.picked, key));
        narrow(key, at);
        return groupMenu(ranking, key, at);
      }
      const [name, labels] = [`at.${key.name}`, labelsAmong(points, key)];
      const chosen = labels.findIndex((label) => label === address.get(name));
      if (chosen >= 0) narrow(key, labels[chosen]!);
      return choice(`At ${key.name}`, ["the best", ...labels], chosen + 1, (i) =>
        address.go({ [name]: labels[i - 1] }),
      );
    });
  return { points, menus };
}

/** By ratios, so that one very slow point does not wash out the differences among the fast ones. */
function merit(value: number, best: number, worst: number): number {
  const warp = Math.min(best, worst) > 0 ? Math.log : (each: number) => each;
  return best === worst ? 1 : (warp(value) - warp(worst)) / (warp(best) - warp(worst));
}

/** A table, whose labels wrap and which scrolls before it would drop a number. `points` has the best first. */
function map<R>(
  ranking: Ranking<R>,
  points: Point<R>[],
  [columns, rows]: (SweptKey | undefined)[],
  { of, format, higherIsBetter }: Metric<R>,
  pick: (point: Point<R>) => void,
): Child {
  const placeOf = (point: Point<R>) => [columns, rows].map((key) => (key ? labelOf(point, key) : "")).join("\n");
  const byPlace = new Map([...points].reverse().map((point) => [placeOf(point), point]));
  const isSlow = (point: Point<R>) => isTooSlow(point, ranking.subject);
  const values = [...byPlace.values()].flatMap((point) => (point.report && !isSlow(point) ? of(point.report) : []));
  const ends = [Math.min(...values), Math.max(...values)];
  const [best = 0, worst = 0] = higherIsBetter ? ends.reverse() : ends;

  const cell = (point: Point<R> | undefined) => {
    if (!point) return undefined;
    const tip = pointTip(point, ranking.subject);
    const props = { tip, "aria-label": tip, on: { click: () => pick(point) } };
    if (!point.report) return h("button", { ...props, class: "rejected" }, `✕ ${statusName(point)}`);
    const value = of(point.report);
    if (isSlow(point)) return h("button", { ...props, class: "rejected" }, `${format(value)}, too slow`);
    const style = { background: heatColor(merit(value, best, worst)) };
    return h("button", { ...props, style, class: value === best && "best" }, format(value));
  };
  const [xs, ys] = [labelsAmong(points, columns), labelsAmong(points, rows)];
  const row = (y: string) => xs.map((x) => h("td", {}, cell(byPlace.get(`${x}\n${y}`))));
  const grid = h(
    "table",
    {},
    h("tr", {}, h("td"), h("th", { colspan: xs.length }, columns && `${columns.name} →`)),
    h("tr", {}, [h("th", {}, rows && `${rows.name} ↓`), xs.map((x) => h("th", { scope: "col" }, x))]),
    ys.map((y) => h("tr", {}, h("th", { scope: "row" }, y), row(y))),
  );
  return [h("div", { class: "heat-map" }, grid), values.length > 0 && heatLegend(format(worst), format(best))];
}

export function heatMap<R>(ranking: Ranking<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { subject, variedKeys } = ranking;
  const metrics = metricsOf(subject);
  const names = metrics.map(({ term }) => term.name);
  const preferred = [ranking.tunedKeys, ranking.groupKeys].flatMap((keys) =>
    [...keys].sort((a, b) => b.values.length - a.values.length),
  );
  return live(h("div"), () => {
    const metric = metrics.find(({ term }) => term.name === address.get("show")) ?? subject.goal;
    const axes = arranged(preferred).slice(0, 2);
    const { points, menus } = cut(ranking, axes);
    const metricMenu = choice("Show", names, metrics.indexOf(metric), (i) => address.go({ show: names[i] }));
    return card(
      heatTerm,
      h("div", { class: "toolbar" }, metricMenu, axisMenus(variedKeys, axes), menus),
      map(ranking, points, axes, metric, pick),
    );
  });
}
