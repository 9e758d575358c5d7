// Which grid steps and which parts of an output a fault or wrong values are traced to.
import { type Block, blockOf, meets } from "../data/blocks";
import type { Report } from "../data/report";
import { blamedSteps, faultOf, writerOf } from "../data/run";
import type { Trace } from "../data/trace";
import type { Child } from "../ui/dom";
import { blameTerms } from "../ui/glossary";
import { legend } from "../ui/widgets";
import type { Step } from "./steps";

export type Blame = keyof typeof blameTerms;

/** Where the chip's share of the tensor begins in the whole, or undefined if it has all of it. */
export function originOn({ metadata }: Trace, chip: number, tensor: string): number[] | undefined {
  return metadata.origins?.[tensor]?.[chip];
}

/** Of chips that hold the same part of an output, the report describes the one whose steps it blames. */
function isJudged(trace: Trace, report: Report, chip: number, output: string): boolean {
  const partOf = (each: number) => String(originOn(trace, each, output));
  const blamed = report.verification?.worst.flatMap((element) =>
    element.output === output ? (writerOf(element, report)?.chip ?? []) : [],
  );
  const holders = [...(blamed ?? []), ...new Array<number>(trace.chips).keys()];
  return holders.find((each) => partOf(each) === partOf(chip)) === chip;
}

/** Gives the blame of any block of the chip's share of `output`. */
export function blockBlame(trace: Trace, chip: number, output: string): (block: Block) => Blame | undefined {
  const { report } = trace.metadata;
  const ranges = report?.verification?.outputs[output]?.wrong_ranges;
  const worst = report?.verification?.worst.filter((element) => element.output === output) ?? [];
  if (!report || !isJudged(trace, report, chip, output)) return () => undefined;
  const origin = originOn(trace, chip, output) ?? [];
  return (inShare) => {
    const block: Block = inShare.map(([first, last], axis) => [
      first + (origin[axis] ?? 0),
      last + (origin[axis] ?? 0),
    ]);
    const holds = (index: number[]) =>
      block.every(([first, last], axis) => index[axis]! >= first && index[axis]! <= last);
    if (worst.some(({ index }) => holds(index))) return "wrong";
    return ranges && meets(block, ranges) ? "suspect" : undefined;
  };
}

/** Gives the blame of any step of the chip. */
export function stepBlame(trace: Trace, chip: number): (step: Step) => Blame | undefined {
  const { report, stages, tensors } = trace.metadata;
  const run = { report: report ?? undefined, trace };
  const blamed = blamedSteps(run).filter((step) => (step.chip ?? chip) === chip);
  const failed = Object.entries(report?.verification?.outputs ?? {}).filter(([, { passed }]) => !passed);
  const blames = new Map(failed.map(([output]) => [output, blockBlame(trace, chip, output)]));
  return (step) => {
    const name = stages[step.stage]!.name;
    if (blamed.some(({ stage = name, indices }) => stage === name && indices.join() === step.id)) {
      return faultOf(run) === undefined ? "wrong" : "fault";
    }
    const isSuspect = step.transfers.some(
      ({ event: { cat, args } }) =>
        cat === "write" && blames.get(args.tensor!)?.(blockOf(args, tensors[args.tensor!]!)),
    );
    return isSuspect ? "suspect" : undefined;
  };
}

/** Names the kinds of blame that these cells have. */
export function blameLegend(cells: { blame: Blame | undefined }[]): Child {
  const present = Object.entries(blameTerms).filter(([key]) => cells.some(({ blame }) => blame === key));
  return present.length > 0 && legend(Object.fromEntries(present));
}
