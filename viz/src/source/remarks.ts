// A run's fault and warnings, each on the lines that it is about.
import { lineKey, lineOf, mentionedLines, type SourceLine } from "../data/place";
import { faultOf, type Run, warningsOf } from "../data/run";
import { sourceFiles } from "./costs";

export interface Remark extends SourceLine {
  kind: "warning" | "failure";
  text: string;
}

function remarksOn(kind: Remark["kind"], message: string, others: SourceLine[] = []): Remark[] {
  const place = lineOf(message);
  const own = place ? [{ ...place, kind, text: message.slice(lineKey(place).length + 1).trim() }] : [];
  return [...own, ...others.map((line) => ({ ...line, kind, text: `The same as at ${message}` }))];
}

export function remarksOf(run: Run): Remark[] {
  const details = run.report?.warning_details;
  const fault = faultOf(run) ?? "";
  return [
    ...remarksOn("failure", fault),
    ...mentionedLines(fault, sourceFiles(run)).map(({ row, ...line }): Remark => ({
      ...line,
      kind: "failure",
      text: row,
    })),
    ...warningsOf(run).flatMap((warning, i) => remarksOn("warning", warning, details?.[i]?.also)),
  ];
}
