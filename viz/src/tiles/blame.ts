// Which grid steps and which parts of an output a fault or wrong values are traced to.
import { type Block, blockOf, meets } from "../data/blocks";
import type { IndexRange, Report } from "../data/report";
import { blamedSteps, faultOf } from "../data/run";
import type { Trace } from "../data/trace";
import type { Child } from "../ui/dom";
import { blameTerms } from "../ui/glossary";
import { legend } from "../ui/widgets";
import type { Step } from "./steps";

export type Blame = keyof typeof blameTerms;

function wrongRanges(report: Report | null, output: string): IndexRange[][] | undefined {
  return report?.verification?.outputs[output]?.wrong_ranges;
}

export function blameOfBlock(report: Report | null, output: string, block: Block): Blame | undefined {
  const worst = report?.verification?.worst.filter((element) => element.output === output) ?? [];
  const holds = (index: number[]) =>
    block.every(([first, last], axis) => index[axis]! >= first && index[axis]! <= last);
  if (worst.some(({ index }) => holds(index))) return "wrong";
  const ranges = wrongRanges(report, output);
  return ranges && meets(block, ranges) ? "suspect" : undefined;
}

export function blameOfStep(trace: Trace, step: Step): Blame | undefined {
  const { report, stages, tensors } = trace.metadata;
  const run = { report: report ?? undefined, trace };
  const name = stages[step.stage]!.name;
  if (blamedSteps(run).some(({ stage = name, indices }) => stage === name && indices.join() === step.id)) {
    return faultOf(run) === undefined ? "wrong" : "fault";
  }
  const isSuspect = step.transfers.some(({ event: { cat, args } }) => {
    const ranges = cat === "write" && wrongRanges(report, args.tensor!);
    return ranges && meets(blockOf(args, tensors[args.tensor!]!), ranges);
  });
  return isSuspect ? "suspect" : undefined;
}

/** Names the kinds of blame that these cells have. */
export function blameLegend(cells: { blame: Blame | undefined }[]): Child {
  const present = Object.entries(blameTerms).filter(([key]) => cells.some(({ blame }) => blame === key));
  return present.length > 0 && legend(Object.fromEntries(present));
}
