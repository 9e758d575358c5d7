// What went wrong in a run, or may have. It heads each of the run's views.
import { lineKey, lineOf, mentionedChips, mentionedLines, momentOf, type StepPlace } from "./data/place";
import { isWrong, type Report } from "./data/report";
import { blamedSteps, faultOf, type Run, warningsOf } from "./data/run";
import { showChip, showLine, showMoment, showStep } from "./links";
import { sourceFiles } from "./source/costs";
import { type Child, h } from "./ui/dom";
import { shortPath } from "./ui/format";
import { button, notice } from "./ui/widgets";
import { verificationNote } from "./words";

function stepLink({ trace }: Run, step: StepPlace | undefined, label: string): Child {
  return trace && step && step.indices.length > 0 && button(label, () => showStep(step));
}

/** A deadlock may name a line for each chip. Source marks them all. */
const mostLineLinks = 3;

function messageLinks(run: Run, message: string): Child {
  const { trace } = run;
  const [own, moment, files] = [lineOf(message), momentOf(message), sourceFiles(run)];
  const named = [...(own && files.includes(own.file) ? [own] : []), ...mentionedLines(message, files)];
  const lines = [...new Map(named.map((line) => [lineKey(line), line])).values()].slice(0, mostLineLinks);
  return [
    lines.map((line) =>
      button(`Show ${shortPath(line.file, files)}:${String(line.line)}`, () => showLine(line, moment?.stage)),
    ),
    stepLink(run, moment, "Show the step"),
    trace &&
      moment?.chip !== undefined && [
        button(`Show chip ${String(moment.chip)}`, () => showMoment(trace, moment)),
        mentionedChips(message).map(
          (chip) => chip !== moment.chip && button(`Show chip ${String(chip)}`, () => showChip(chip)),
        ),
      ],
  ];
}

/** With `isLinked`, the page has the run's other views, and each problem leads to its line and its step. */
export function problems(run: Run, isLinked = false): Child {
  const { report } = run;
  const fault = faultOf(run);
  const links = (buttons: Child) => isLinked && h("span", { class: "links" }, buttons);
  return h(
    "div",
    { class: "problems" },
    fault !== undefined &&
      notice(
        "failure",
        links(messageLinks(run, fault)),
        `The run stopped at a fault, and the trace with it.\n${fault}`,
      ),
    report &&
      isWrong(report) &&
      notice(
        "failure",
        links(stepLink(run, blamedSteps(run)[0], "Show the step that wrote the worst")),
        verificationNote(report)!.text,
      ),
    warningsOf(run).map((warning) => notice("warning", links(messageLinks(run, warning)), warning)),
  );
}

/** Those of several runs, each under its run's name. What repeats, as with a kernel in every layer, is said once. */
export function problemList(runs: { name: string; report: Report }[], others: string[] = []): HTMLElement {
  const failures = runs.flatMap(({ name, report }) =>
    isWrong(report) ? `${name}: ${verificationNote(report)!.text}` : [],
  );
  const warnings = runs.flatMap(({ name, report }) => report.warnings.map((warning) => `${name}: ${warning}`));
  return h(
    "div",
    { class: "problems" },
    [...new Set(failures)].map((text) => notice("failure", text)),
    [...new Set([...others, ...warnings])].map((text) => notice("warning", text)),
  );
}
