// Where the wrong values of a run lie, and which grid steps wrote the worst.
import { blockText } from "../data/blocks";
import type { OutputVerification, Report, Verification, WrongElement } from "../data/report";
import { writerOf } from "../data/run";
import { showStep } from "../links";
import { type Child, h } from "../ui/dom";
import { count } from "../ui/format";
import { type Column, table, textual } from "../ui/table";
import { button, card, facts } from "../ui/widgets";

const mostRanges = 6;

function extent({ wrong, compared, wrong_ranges = [] }: OutputVerification): string {
  if (wrong === undefined) return "wrong";
  const axes = wrong_ranges.map((ranges, axis) => {
    const more = ranges.length > mostRanges ? ` and ${count(ranges.length - mostRanges)} more` : "";
    return `axis ${String(axis)} in ${blockText(ranges.slice(0, mostRanges))}${more}`;
  });
  return [`${count(wrong)} of ${count(compared)} elements are wrong`, ...axes].join("; ");
}

function writer(element: WrongElement, report: Report, isLinked: boolean): Child {
  const step = writerOf(element, report);
  if (!step) return "nothing";
  const indices = Object.entries(element.step ?? {}).map((pair) => pair.join(" = "));
  const chip = step.chip === undefined ? "" : ` on chip ${String(step.chip)}`;
  if (step.indices.length === 0) return `no grid step${chip}`;
  const name = `step ${indices.slice(-step.indices.length).join(", ")} of ${step.stage ?? ""}${chip}`;
  return isLinked ? h("span", { class: "links" }, [button(name, () => showStep(step))]) : name;
}

/** With `isLinked`, the page has a Tiles view, and each step leads there. */
export function wrongValuesCard(report: Report, { outputs, worst }: Verification, isLinked: boolean): HTMLElement {
  const value = (title: string, key: "got" | "expected"): Column<WrongElement> => ({
    title,
    cell: ({ [key]: number }) => (typeof number === "string" ? number : String(Number(number.toPrecision(6)))),
  });
  const columns: Column<WrongElement>[] = [
    textual("Worst elements", ({ output, index }) => `${output}[${index.join(", ")}]`),
    value("Got", "got"),
    value("Expected", "expected"),
    { title: "Written by", isText: true, cell: (element) => writer(element, report, isLinked) },
  ];
  return card(
    { name: "Wrong values", meaning: "Where they lie in each output. A range such as 0:8 leaves out its end." },
    facts(Object.entries(outputs).map(([name, output]) => !output.passed && [name, extent(output)])),
    table("worst", columns, worst),
  );
}
