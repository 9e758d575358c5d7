// The Sweep view: its verdict, the lines to paste, charts and a table. Picking a point in any shows its summary.
import type { Note } from "../data/report";
import type { Point, Sweep } from "../data/sweep";
import { type Child, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { live } from "../ui/live";
import { noteLine, notice } from "../ui/widgets";
import { costPlot } from "./cost_plot";
import { heatMap } from "./heat_map";
import { describePoint } from "./keys";
import { paretoPlot } from "./pareto";
import { groupLinesCard, pointLine } from "./paste";
import { pointsCard } from "./points";
import { Ranking } from "./ranking";
import { isTooSlow, statusName, type Subject } from "./subject";
import { trendCharts } from "./trends";

/** A wrong kernel has no best point, whatever its speed. A stored sweep may be too old to have a headline. */
function headlineOf<R>({ headline }: Sweep<R>, { ranked: [best], keys, subject, isWrong }: Ranking<R>): string {
  if (!best?.report) return "Every point was rejected";
  const score = `${subject.goal.format(subject.goal.of(best.report))}, at ${describePoint(best, keys)}`;
  return isWrong ? `WRONG at its fastest point: ${score}` : (headline ?? `Best: ${score}`);
}

/** The sweep's own, and how far its best time can be trusted. */
function notesOf<R>(sweep: Sweep<R>, { ranked: [best], subject, isWrong }: Ranking<R>): Omit<Note, "kind">[] {
  if (!best?.report) return sweep.notes ?? [];
  const own = subject.notes(best.report);
  const accuracy = own.filter(({ kind }) => kind === "accuracy");
  if (sweep.notes) return [...sweep.notes, ...accuracy];
  const warnings = subject.warnings(best.report).map((text) => ({ level: "caution", text }) as const);
  const text = best.verification_error?.message;
  if (text === undefined) return [...own, ...warnings];
  return [{ level: isWrong ? "bad" : "caution", text: `Not verified: ${text}` }, ...accuracy, ...warnings];
}

function verdict<R>(sweep: Sweep<R>, ranking: Ranking<R>): HTMLElement {
  const { ranked, groups, subject, isWrong } = ranking;
  const { format, of } = subject.goal;
  const reports = ranked.flatMap(({ report }) => report ?? []);
  const rejected = ranked.length - reports.length;
  const slow = ranked.filter((point) => isTooSlow(point, subject)).length;
  const tally = [
    counted(ranked.length, "point"),
    groups.length > 1 && ranking.isContested && ` in ${count(groups.length)} groups`,
    rejected > 0 && `, ${count(rejected)} of them rejected`,
    slow > 0 && `, ${count(slow)} too slow`,
    reports.length > 1 && !subject.serving && `; the worst is ${format(of(reports.at(-1)!))}`,
  ];
  return h(
    "div",
    { class: isWrong ? "verdict bad" : "verdict", role: isWrong && "alert" },
    h("h2", {}, headlineOf(sweep, ranking)),
    h("p", {}, tally, "."),
    notesOf(sweep, ranking).map(noteLine),
  );
}

function pickedPoint<R>(ranking: Ranking<R>): Child {
  const { picked, keys, subject } = ranking;
  return [
    h("h2", {}, describePoint(picked, keys)),
    picked.verification_error && notice("failure", `Its run with values failed: ${picked.verification_error.message}`),
    pointLine(picked),
    picked.report ? subject.summary(picked.report) : notice("warning", `${statusName(picked)}: ${picked.reason ?? ""}`),
  ];
}

export function sweepView<R>(sweep: Sweep<R>, subject: Subject<R>): Child {
  if (sweep.points.length === 0) return notice("note", "The sweep has no points.");
  const ranking = new Ranking(sweep, subject);
  const best = ranking.ranked[0]!;
  const picked = live(h("section", { class: "stack picked", "aria-label": "Picked point" }), () =>
    pickedPoint(ranking),
  );
  const pick = (point: Point<R>) => {
    ranking.pick(point);
    picked.scrollIntoView({ behavior: "smooth" });
  };
  return [
    verdict(sweep, ranking),
    groupLinesCard(ranking),
    subject.serving && best.report && costPlot(ranking, pick),
    subject.trends.length > 0 && ranking.variedKeys.length > 0 && trendCharts(ranking, pick),
    h("div", { class: "cards wide" }, heatMap(ranking, pick), best.report && paretoPlot(ranking, pick)),
    pointsCard(ranking, pick),
    picked,
  ];
}
