// The Tiles view of one stage: its grid, the parts of a tensor that it touched, and one step's details.
import { chipMenu, chosenChip } from "../chip";
import { blamedSteps } from "../data/run";
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { showSlice } from "../links";
import { chosenStage, stageMenu } from "../stage";
import { subjectOf } from "../timeline/waits";
import { address } from "../ui/address";
import { color } from "../ui/colors";
import { type Child, h } from "../ui/dom";
import { bytes, count, flops } from "../ui/format";
import { blameTerms, type Term, terms, workTerms } from "../ui/glossary";
import { live } from "../ui/live";
import { numeric, table, textual } from "../ui/table";
import { button, explained, facts, notice, swatch } from "../ui/widgets";
import { type Blame, stepBlame } from "./blame";
import { gridCard } from "./grid_card";
import { gridSteps, measuresOf, type Step } from "./steps";
import { tensorCard } from "./tensor_card";

/** "read k[0, 256:512, 0:128]" */
const blockName = ({ event }: Slice) => `${event.name}${event.args.block ?? ""}`;

/** The DMA of this chip that ended the wait, or else the chip that did. */
function awaitedName(trace: Trace, wait: Slice): string {
  const dma = wait.event.cat === "dma_wait" && trace.partnerOf(wait);
  return dma ? blockName(dma) : subjectOf(wait);
}

function stepDetails(trace: Trace, step: Step, blame: Blame | undefined): Child {
  const names = trace.metadata.stages[step.stage]!.grid;
  const place = step.indices.map((index, i) => `${names[i]?.name ?? "?"} = ${String(index)}`).join(", ");
  const { waits } = step;
  const pick = (slice: Slice) => showSlice(trace, slice);
  const waitColumns = [
    textual<Slice>("Waited for", (wait) => awaitedName(trace, wait)),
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
      ...measuresOf(trace).map(({ term, of, format }): [Term, string] => [term, format(of(step))]),
    ]),
    button("Show in timeline", () => pick(step.slice)),
    waits.length > 0 && table("waits", waitColumns, waits, { pick }),
    step.transfers.length > 0 && table("dmas", transferColumns, step.transfers, { pick }),
  ];
}

/** Until others are chosen, it shows the chip, stage and step that faulted or wrote the worst value, or else the first. */
export function tilesView(trace: Trace): Child {
  const { stages, report } = trace.metadata;
  const [blamed] = blamedSteps({ report: report ?? undefined, trace });
  const chip = chosenChip(trace) ?? blamed?.chip ?? 0;
  const allSteps = gridSteps(trace, chip);
  const blamedStage = stages.findIndex(({ name }) => name === (blamed?.stage ?? name));
  const stage = chosenStage(stages) ?? (blamed ? blamedStage : (allSteps[0]?.stage ?? 0));
  const menus = [stageMenu(stages, stage), chipMenu(trace, chip)];
  const menu = menus.some(Boolean) && h("div", { class: "toolbar" }, menus);

  const steps = allSteps.filter((step) => step.stage === stage);
  if (steps.length === 0) {
    const tensors = h(
      "div",
      { class: "cards maps" },
      tensorCard(trace, stage, chip, () => []),
    );
    return [menu, notice("note", "The trace holds no grid step of this stage."), tensors];
  }
  const byId = new Map(steps.map((step) => [step.id, step]));
  const opening = (stage === blamedStage && blamed && byId.get(blamed.indices.join())) || steps[0]!;
  const picked = () => byId.get(address.get("step") ?? "") ?? opening;

  const blameOf = stepBlame(trace, chip);
  const cards = [
    gridCard(steps, stages[stage]!.grid, measuresOf(trace), picked, blameOf),
    tensorCard(trace, stage, chip, () => picked().transfers),
  ];
  const details = h("aside", { class: "details part", "aria-label": "Step", "aria-live": "polite" });
  return [
    menu,
    h(
      "div",
      { class: "tiles full" },
      h("div", { class: "cards maps" }, cards),
      live(details, () => stepDetails(trace, picked(), blameOf(picked()))),
    ),
  ];
}
