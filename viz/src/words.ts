// Verdicts and caveats are worded by tpusim, and the documents carry them. A stored document may be too old to have
// them: it then gets a plain statement of what its figures say, and no advice.
import type { ModelReport } from "./data/model_report";
import { type Cause, type Figures, isWrong, type Note, type Report, type Unit, type Verdict } from "./data/report";
import { boundTerm, type Term } from "./ui/glossary";

/** A unit or a cause by the report's name for it. Legends and tracks, which lack the room, keep the short one. */
export function labelled({ labels }: Report, key: Unit | Cause, short: Term): Term {
  const label = labels?.[key];
  return label ? { ...short, name: label.charAt(0).toUpperCase() + label.slice(1) } : short;
}

export function boundName(report: Report, { bound }: Figures = report): string {
  return labelled(report, bound, boundTerm(bound)).name;
}

export function verdictOf({ verdict, bound }: Figures): Verdict {
  return verdict ?? { headline: `Bound by ${boundTerm(bound).name}` };
}

/** Undefined if nothing was compared. */
export function verificationNote(report: Report): Note | undefined {
  const { verification } = report;
  if (!verification) return undefined;
  const plain = verification.passed ? "Verified" : "WRONG: the outputs differ from what was expected";
  const text = [verification.text ?? plain, ...(verification.patterns ?? [])].join("\n");
  return { kind: "verification", level: isWrong(report) ? "bad" : "good", text };
}

/** What the verification covered, and the outputs that it did not. */
function coverageNotes({ verification, hbm }: Report): Note[] {
  if (!verification) return [];
  const outputs = Object.entries(hbm.tensors).filter(([, { role }]) => role === "output" || role === "in_out");
  const unverified = outputs.map(([name]) => name).filter((name) => !(name in verification.outputs));
  const notes: Note[] = [];
  if (verification.checked) notes.push({ kind: "checked", level: "info", text: `Checked: ${verification.checked}` });
  if (unverified.length > 0)
    notes.push({ kind: "unverified", level: "caution", text: `Not verified: ${unverified.join(", ")}` });
  return notes;
}

const accuracyNote = (text: string): Note => ({ kind: "accuracy", level: "info", text: `Accuracy: ${text}` });

function plainNotes({ verification, timing_only, trust }: Report): Note[] {
  const text = `Not verified: ${timing_only ? "timing only" : "nothing was compared"}`;
  const unverified: Note[] = verification ? [] : [{ kind: "unverified", level: "caution", text }];
  return trust ? [...unverified, accuracyNote(trust.text)] : unverified;
}

/** Its verification first. Its warnings are not among them. */
export function runNotes(report: Report): Note[] {
  return [verificationNote(report) ?? [], coverageNotes(report), report.notes ?? plainNotes(report)].flat();
}

export function modelNotes({ notes }: ModelReport): Note[] {
  return notes ?? [accuracyNote("few whole steps were measured, and a real one can be much slower")];
}
