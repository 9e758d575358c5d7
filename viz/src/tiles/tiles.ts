// The Tiles view of one stage: its grid, the parts of a tensor that it touched, and one step's details.
import { blamedSteps } from "../data/run";
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { showSlice } from "../links";
import { chosenStage, stageMenu } from "../stage";
import { address } from "../ui/address";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bytes, count, flops } from "../ui/format";
import { blameTerms, type Term, terms, workTerms } from "../ui/glossary";
import { live } from "../ui/live";
import { numeric, table, textual } from "../ui/table";
import { button, explained, facts, notice, swatch } from "../ui/widgets";
import { blameOfStep } from "./blame";
import { gridCard } from "./grid_card";
import { gridSteps, measures, type Step, waitsOf } from "./steps";
import { tensorCard } from "./tensor_card";

/** "read k[0, 256:512, 0:128]" */
const blockName = ({ event }: Slice) => `${event.name}${event.args.block ?? ""}`;

function stepDetails(trace: Trace, step: Step): Child {
  const names = trace.metadata.stages[step.stage]!.grid;
  const place = step.indices.map((index, i) => `${names[i]?.name ?? "?"} = ${String(index)}`).join(", ");
  const [waits, blame] = [waitsOf(trace, step), blameOfStep(trace, step)];
  const pick = (slice: Slice) => showSlice(trace, slice);
  const waitColumns = [
    textual<Slice>("Waited for", (wait) => blockName(trace.partnerOf(wait) ?? wait)),
    numeric<Slice>(terms.cycles, ({ start, end }) => end - start, count),
  ];
  const transferColumns = [
    textual("DMAs started", blockName),
    numeric<Slice>("Size", ({ event }) => event.args.bytes, bytes),
  ];
  return [
    h("h2", {}, swatch(color(blame ?? step.work)), place || "The only step"),
    blame && notice(blame === "suspect" ? "warning" : "failure", explained(blameTerms[blame])),
    facts([
      ["Work", explained(workTerms[step.work])],
      ["Ran on", step.slice.track.name.process],
      [terms.flops, flops(step.slice.event.args.flops ?? 0)],
      ...measures.map(({ term, of, format }): [Term, string] => [term, format(of(step))]),
    ]),
    button("Show in timeline", () => pick(step.slice)),
    waits.length > 0 && table("waits", waitColumns, waits, { pick }),
    step.transfers.length > 0 && table("dmas", transferColumns, step.transfers, { pick }),
  ];
}

/** Until others are chosen, it shows the stage and the step that faulted or wrote the worst value, or else the first. */
export function tilesView(trace: Trace): Child {
  const { stages, report } = trace.metadata;
  const allSteps = gridSteps(trace);
  const [blamed] = blamedSteps({ report: report ?? undefined, trace });
  const blamedStage = stages.findIndex(({ name }) => name === (blamed?.stage ?? name));
  const stage = chosenStage(stages) ?? (blamed ? blamedStage : (allSteps[0]?.stage ?? 0));
  const menu = stages.length > 1 && h("div", { class: "toolbar" }, stageMenu(stages, stage));

  const steps = allSteps.filter((step) => step.stage === stage);
  if (steps.length === 0) return [menu, notice("note", "The trace holds no grid step of this stage.")];
  const byId = new Map(steps.map((step) => [step.id, step]));
  const opening = (stage === blamedStage && blamed && byId.get(blamed.indices.join())) || steps[0]!;
  const picked = () => byId.get(address.get("step") ?? "") ?? opening;

  const cards = [
    gridCard(steps, stages[stage]!.grid, picked, (step) => blameOfStep(trace, step)),
    tensorCard(trace, stage, () => picked().transfers),
  ];
  const details = h("aside", { class: "details part", "aria-label": "Step", "aria-live": "polite" });
  return [
    menu,
    h(
      "div",
      { class: "tiles full" },
      h("div", { class: "cards maps" }, cards),
      live(details, () => stepDetails(trace, picked())),
    ),
  ];
}
