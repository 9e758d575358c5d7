// The lines to paste into JAX or PyTorch/XLA. One that upstream would refuse is never offered.
import type { Note } from "../data/report";
import type { Group, PasteLine, Point } from "../data/sweep";
import { type Child, h } from "../ui/dom";
import { term } from "../ui/glossary";
import { type Column, table } from "../ui/table";
import { card, copyable, noteLine, notice } from "../ui/widgets";
import { describePoint } from "./keys";
import type { Ranking } from "./ranking";

const pasteTerm = term("To paste into JAX or PyTorch/XLA", "The arguments that give this tiling there.");

/** A stored sweep may be too old to have the group's notes. */
function notesOf({ notes, best }: Group<unknown>): Note[] {
  const refused = (refusal: string): Note => ({
    kind: "refused",
    level: "caution",
    text: `Upstream would refuse it: ${refusal}`,
  });
  return notes ?? best?.upstream_refusals?.map(refused) ?? [];
}

/** A stored sweep may be too old to have more than one line. */
function linesOf({ paste_lines, upstream_call }: Point<unknown>): Child {
  const lines: PasteLine[] = paste_lines ?? [{ text: upstream_call! }];
  return lines.map(({ label, text }) => [label && noteLine({ level: "info", text: label }), copyable(text)]);
}

function groupLine<R>(group: Group<R>, { tunedKeys }: Ranking<R>): Child {
  const { best, best_upstream: accepted } = group;
  // Under the line, a bare refusal would read as that line's.
  const fastest = best ? `The fastest point has ${describePoint(best, tunedKeys) || "the job's tiling"}. ` : "";
  const notes = notesOf(group).map((note) => (note.kind === "refused" ? { ...note, text: fastest + note.text } : note));
  return [accepted ? linesOf(accepted) : "There is none.", notes.map(noteLine)];
}

/** The picked point's group is marked. */
export function groupLinesCard<R>(ranking: Ranking<R>): Child {
  const { groups, groupKeys } = ranking;
  const { time } = ranking.subject;
  // Where no tiling was swept, no line is better than another.
  const isTuned = ranking.isContested || groups.length === 1;
  if (!isTuned || !groups.some(({ best }) => best?.upstream_call)) return undefined;
  const columns: Column<Group<R>>[] = [
    { title: "Group", isText: true, cell: (group) => describePoint(group, groupKeys) },
    { title: time.term, cell: ({ best_upstream: point }) => point?.report && time.format(time.of(point.report)) },
    { title: "The fastest that upstream accepts", isText: true, cell: (group) => groupLine(group, ranking) },
  ];
  const picking = {
    pick: (group: Group<R>) =>
      ranking.pick(group.best_upstream ?? ranking.ranked.find((point) => ranking.groupOf(point) === group)!),
    picked: () => (groups.length > 1 ? ranking.groupOf(ranking.picked) : undefined),
  };
  const lines = table("groups", columns.slice(groups.length > 1 ? 0 : 1), groups, picking);
  return card(pasteTerm, h("div", { class: "paste" }, lines));
}

export function pointLine(point: Point<unknown>): Child {
  const { upstream_refusals: refusals = [], upstream_call, report, clamped = {} } = point;
  if (refusals.length > 0)
    return refusals.map((refusal) => notice("warning", `Upstream would refuse this: ${refusal}`));
  if (!upstream_call || !report) return undefined;
  const clamps = Object.entries(clamped).map(([key, size]) =>
    noteLine({ level: "info", text: `${key} is larger than its dimension, so it is clamped to ${String(size)}.` }),
  );
  return card({ ...pasteTerm, name: "This point, to paste" }, linesOf(point), clamps);
}
