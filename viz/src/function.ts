// The Function view: the kernel calls of a Pallas function, and XLA's operations around them.
import type { FunctionReport, Operation } from "./data/function_report";
import { movedBytes, type Report } from "./data/report";
import { chipCount } from "./data/slice_figures";
import { problemList } from "./problems";
import { address } from "./ui/address";
import { color } from "./ui/colors";
import { type Child, h } from "./ui/dom";
import { bytes, count, counted, duration, percent } from "./ui/format";
import { term, terms } from "./ui/glossary";
import { type Column, numeric, table, textual } from "./ui/table";
import { bar, card, causeBar, choice, noteLine, notice, stat } from "./ui/widgets";
import { boundName, runNotes } from "./words";

/** Its index in `reports`. Until one is chosen, it is the slowest. */
export function chosenCall({ reports }: FunctionReport): number {
  const named = Number(address.get("call") ?? NaN) - 1;
  const times = reports.map(({ time_us }) => time_us);
  return reports[named] ? named : times.indexOf(Math.max(...times));
}

/** Nothing of one call's view holds for another's. */
function showCall(index: number, view: string | undefined): void {
  address.go({ view, call: String(index + 1) }, ["file"]);
}

export function callMenu(document: FunctionReport): HTMLElement {
  const names = document.reports.map(({ kernel, time_us }, i) => `${count(i + 1)}: ${kernel}, ${duration(time_us)}`);
  return choice("Kernel call", names, chosenCall(document), (i) =>
    showCall(i, document.traces?.[i] ? address.get("view") : "summary"),
  );
}

function stats({ time_us, total_us, reports }: FunctionReport): HTMLElement {
  const total = term("Whole function", "The kernels' time, plus an estimate of XLA's operations around them.");
  const kernels = term("In kernels", "The simulated time of all the kernel calls, one after another.");
  return h(
    "div",
    { class: "stats" },
    typeof total_us === "number" &&
      stat(total, duration(total_us), `${duration(total_us - time_us)} of it is estimated`),
    stat(kernels, duration(time_us), `${counted(reports.length, "call")}, without XLA's operations`),
  );
}

function callTable({ reports }: FunctionReport): HTMLElement {
  const longest = Math.max(...reports.map(({ cycles }) => cycles));
  const columns: Column<Report>[] = [
    numeric("Call", (row) => reports.indexOf(row) + 1, count),
    textual("Kernel", ({ kernel }) => kernel),
    ...(reports.some(({ slice }) => slice) ? [numeric("Chips", chipCount, count)] : []),
    numeric(terms.time, (row) => row.time_us, duration),
    numeric(terms.peak, (row) => row.share_of_peak, percent),
    numeric(terms.traffic, (row) => movedBytes(row.hbm), bytes),
    numeric(terms.vmem, (row) => row.vmem.used_bytes, bytes),
    textual(terms.bound, (row) => boundName(row)),
    { title: terms.causes, isText: true, cell: (row) => causeBar(row.cycles_by_cause, longest) },
  ];
  return table("calls", columns, reports, { pick: (row) => showCall(reports.indexOf(row), "summary") });
}

function operationTable(operations: Operation[]): HTMLElement {
  const longest = Math.max(...operations.map(({ time_us }) => time_us));
  const columns: Column<Operation>[] = [
    textual("Operation", ({ name }) => name),
    textual("Kind", ({ kind }) => kind),
    numeric(term("Runs", "The time is that of them all."), (row) => row.count, count),
    numeric(terms.time, (row) => row.time_us, duration),
    { title: "", isText: true, cell: ({ time_us }) => bar([{ share: time_us / longest, fill: color("stage") }]) },
  ];
  return table("operations", columns, operations);
}

export function functionView(document: FunctionReport): Child {
  const { reports, operations = [], untimed = [] } = document;
  // Most notes hold for every call, and are said once.
  const notes = new Map(reports.flatMap(runNotes).map((note) => [note.text, note]));
  return [
    problemList(
      reports.map((report) => ({ name: report.kernel, report })),
      document.warnings,
    ),
    untimed.length > 0 && notice("note", `Not timed, so in no figure here: ${untimed.join(", ")}`),
    stats(document),
    h("div", {}, [...notes.values()].map(noteLine)),
    reports.length > 0 &&
      card(term("Kernel calls", "In the order of the calls. Pick one to see it."), callTable(document)),
    operations.length > 0 &&
      card(
        term("XLA operations", "Those around the kernels. They are estimated, not simulated."),
        operationTable(operations),
      ),
  ];
}
