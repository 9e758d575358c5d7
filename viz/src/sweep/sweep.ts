// The Sweep view: a heat map, the Pareto plot and a table. Picking a point in any of them shows its summary.
import { isSame, type Point, rankOf, type Sweep, type SweptKey, sweptKeys } from "../data/sweep";
import { type Child, fill, h } from "../ui/dom";
import { count, counted, ratio, setting, withoutFolders } from "../ui/format";
import { terms } from "../ui/glossary";
import { type Column, numeric, Table, textual } from "../ui/table";
import { guarded } from "../ui/tabs";
import { card, notice, settings } from "../ui/widgets";
import { HeatMap } from "./heat_map";
import { paretoPlot } from "./pareto";
import { describePoint, metricsOf, statusName, type Subject } from "./subject";
import { trendCharts } from "./trends";

function tags<R>(point: Point<R>, winners: Set<Point<R>>): Child {
  const tag = (kind: string, name: string, tip: string) => h("span", { class: `tag ${kind}`, tip }, name);
  if (!point.report) {
    const { reason = "" } = point;
    return [tag("bad", statusName(point), reason), h("span", { tip: reason }, withoutFolders(reason).split("\n")[0])];
  }
  const isBest = winners.has(point);
  const refusals = point.upstream_refusals ?? [];
  return [
    isBest &&
      tag(
        "good",
        "best",
        "The fastest of its group: the points that differ only in choices such as tiling or sharding.",
      ),
    winners.size > 0 && [
      !isBest && point.tied && tag("good", "tied", "Within the model's error of its group's best."),
      point.pareto && tag("", "Pareto", "No other point of its group is both faster and smaller."),
    ],
    refusals.length > 0 && tag("warning", "refused upstream", refusals.join("\n")),
  ];
}

function columns<R>(keys: SweptKey[], subject: Subject<R>, winners: Set<Point<R>>): Column<Point<R>>[] {
  const hasGain = [...winners].some(({ gain }) => gain);
  const { bound } = subject;
  return [
    ...keys.map((swept) => ({
      title: swept.name,
      isText: typeof swept.values[0] !== "number",
      cell: (point: Point<R>) => setting(point.values[swept.key]),
      key: (point: Point<R>) => rankOf(point, swept),
    })),
    ...metricsOf(subject).map(({ term, of, format }) =>
      numeric<Point<R>>(term, ({ report }) => (report ? of(report) : undefined), format),
    ),
    ...(hasGain ? [numeric<Point<R>>(terms.gain, ({ gain }) => gain ?? undefined, ratio)] : []),
    ...(bound ? [textual<Point<R>>(terms.bound, ({ report }) => (report ? bound(report) : ""))] : []),
    { title: "Notes", isText: true, cell: (point) => h("div", { class: "notes" }, tags(point, winners)) },
  ];
}

function headline<R>(ranked: Point<R>[], groups: number, { goal }: Subject<R>): HTMLElement {
  const scores = ranked.flatMap(({ report }) => (report ? goal.format(goal.of(report)) : []));
  const rejected = ranked.length - scores.length;
  const tally = [
    counted(ranked.length, "point"),
    groups > 1 && groups < ranked.length && ` in ${count(groups)} groups`,
    rejected > 0 && `, ${count(rejected)} of them rejected`,
    scores.length > 1 && `; the worst is ${scores.at(-1)!}`,
  ];
  return h(
    "div",
    { class: "verdict" },
    h(
      "h2",
      {},
      scores.length > 0
        ? `Best ${goal.term.name.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())}: ${scores[0]!}`
        : "Every point was rejected",
    ),
    h("p", {}, tally, "."),
    scores.length > 0 && settings(ranked[0]!.values),
  );
}

export function sweepView<R>(sweep: Sweep<R>, subject: Subject<R>): HTMLElement {
  const { of, higherIsBetter } = subject.goal;
  const costOf = ({ report }: Point<R>) => (report ? (higherIsBetter ? -1 : 1) * of(report) : Number.MAX_VALUE);
  // A winner's own entry is the one that was run with values and verified.
  const bests = [...(sweep.groups ?? []).map(({ best }) => best), sweep.best].flatMap((best) => best ?? []);
  const bestByValues = new Map(bests.map((best) => [JSON.stringify(best.values), best]));
  const ranked = sweep.points
    .map((point) => ({ ...point, ...bestByValues.get(JSON.stringify(point.values)) }))
    .sort((a, b) => costOf(a) - costOf(b));
  if (ranked.length === 0) return notice("note", "The sweep has no points.");
  // A point that is alone in its group has beaten nothing.
  const isContested = (sweep.groups?.length ?? 1) < ranked.length;
  const winners = new Set(ranked.filter(({ values }) => isContested && bestByValues.has(JSON.stringify(values))));
  const keys = sweptKeys(sweep.points);
  const varied = keys.filter(({ values }) => values.length > 1);
  const groupKeys = keys.filter(({ key }) => key in (sweep.groups?.[0]?.values ?? {}));

  const picked = h("section", { class: "stack picked", "aria-label": "Picked point" });
  const show = (point: Point<R>) => {
    const { report } = point;
    table.mark(ranked.find(({ values }) => isSame(values, point.values)) ?? point);
    fill(
      picked,
      h("h2", {}, describePoint(point, keys)),
      point.verification_error && notice("failure", `Its run with values failed: ${point.verification_error.message}`),
      point.upstream_call && report
        ? h("code", { class: "call", tip: "The arguments to paste into JAX or PyTorch/XLA." }, point.upstream_call)
        : undefined,
      point.upstream_refusals?.map((refusal) => notice("warning", `Upstream would refuse this: ${refusal}`)),
      report
        ? guarded(() => subject.summary(report))
        : notice("warning", `${statusName(point)}: ${point.reason ?? ""}`),
    );
  };
  const pick = (point: Point<R>) => {
    show(point);
    picked.scrollIntoView({ behavior: "smooth" });
  };
  const table = new Table(columns(keys, subject, winners), ranked, pick);
  show(ranked[0]!);

  return h(
    "div",
    { class: "stack" },
    headline(ranked, sweep.groups?.length ?? 1, subject),
    subject.trends.length > 0 && varied.length > 0 && trendCharts(sweep.points, varied, subject, pick),
    h(
      "div",
      { class: "cards wide" },
      new HeatMap(ranked, varied.length > 0 ? varied : keys, groupKeys, subject, pick).element,
      ranked[0]!.report ? paretoPlot(ranked, groupKeys, subject, pick) : undefined,
    ),
    card({ name: "Points", meaning: "Click a heading to sort, and a row to see that point's summary." }, table.element),
    picked,
  );
}
