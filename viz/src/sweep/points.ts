// The table of a sweep's points.
import type { Point } from "../data/sweep";
import { type Child, h } from "../ui/dom";
import { ratio, withoutFolders } from "../ui/format";
import { terms } from "../ui/glossary";
import { type Column, numeric, table, textual } from "../ui/table";
import { card, tag } from "../ui/widgets";
import { labelOf, rankOf } from "./keys";
import type { Ranking } from "./ranking";
import { isTooSlow, metricsOf, statusName } from "./subject";

function tags<R>(point: Point<R>, ranking: Ranking<R>, winners: Set<unknown>): Child {
  const { report, reason = "", upstream_refusals: refusals = [] } = point;
  if (!report) {
    return [tag("bad", statusName(point), reason), h("span", { tip: reason }, withoutFolders(reason).split("\n")[0])];
  }
  const warnings = ranking.subject.warnings(report);
  const isBest = winners.has(point);
  const isSlow = isTooSlow(point, ranking.subject);
  return [
    ranking.subject.serving &&
      point === ranking.ranked[0] &&
      !isSlow &&
      tag("good", "cheapest", "Of all the points that are fast enough."),
    isSlow && tag("warning", "too slow", "Its step is longer than max_step_ms."),
    ranking.isFoundWrong(point) && tag("bad", "wrong", "It was run with values, and was found wrong."),
    // Speed earns no praise in a kernel that is known to be wrong.
    ranking.isContested &&
      !ranking.isWrong &&
      !isSlow && [
        isBest &&
          tag("good", "best", "The best of its group: the points that differ only in tiling, sharding and the like."),
        !isBest && point.tied && tag("good", "tied", "Within the model's error of its group's best."),
      ],
    ranking.isContested && point.pareto && tag("", "Pareto", "No other point of its group is both faster and smaller."),
    refusals.length > 0 && tag("warning", "refused upstream", refusals.join("\n")),
    warnings.length > 0 && tag("warning", "has warnings", warnings.join("\n")),
  ];
}

export function pointsCard<R>(ranking: Ranking<R>, pick: (point: Point<R>) => void): HTMLElement {
  const { subject, ranked, keys } = ranking;
  const { bound } = subject;
  const winners = new Set(ranking.groups.map(({ best }) => best));
  const hasGain = ranking.isContested && ranked.some(({ gain }) => gain);
  const columns: Column<Point<R>>[] = [
    ...keys.map((swept) => ({
      title: swept.name,
      isText: typeof swept.values[0] !== "number",
      cell: (point: Point<R>) => labelOf(point, swept),
      key: (point: Point<R>) => rankOf(point, swept),
    })),
    ...metricsOf(subject).map(({ term, of, format }) =>
      numeric<Point<R>>(term, ({ report }) => (report ? of(report) : undefined), format),
    ),
    ...(hasGain ? [numeric<Point<R>>(terms.gain, ({ gain }) => gain ?? undefined, ratio)] : []),
    ...(bound ? [textual<Point<R>>(terms.bound, ({ report }) => (report ? bound(report) : ""))] : []),
    { title: "Notes", isText: true, cell: (point) => h("div", { class: "notes" }, tags(point, ranking, winners)) },
  ];
  return card(
    { name: "Points", meaning: "Click a heading to sort, and a row to see that point's summary." },
    table("points", columns, ranked, { pick, picked: () => ranking.picked }),
  );
}
