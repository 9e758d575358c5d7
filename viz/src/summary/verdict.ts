// What limits a run or a stage, what usually helps, and how far to trust it.
import type { Figures, Report } from "../data/report";
import { color } from "../ui/colors";
import { h } from "../ui/dom";
import { terms } from "../ui/glossary";
import { noteLine } from "../ui/widgets";
import { runNotes, verdictOf } from "../words";

export function verdict(report: Report, figures: Figures = report): HTMLElement {
  const { headline, evidence, remedy } = verdictOf(figures);
  // A failure already heads the view.
  const notes = runNotes(report).filter(({ kind, level }) => kind !== "verification" || level !== "bad");
  return h(
    "div",
    { class: "verdict", style: { "--bound": color(figures.bound) } },
    h("h2", { tabindex: 0, tip: terms.bound.meaning }, headline),
    evidence && h("p", {}, [evidence, remedy].join(" ")),
    notes.map(noteLine),
  );
}
