// Which views each kind of document gets.
import { compareView } from "./compare";
import type { Document } from "./data/document";
import type { FunctionReport } from "./data/function_report";
import type { Run } from "./data/run";
import { machineName } from "./data/slice_figures";
import type { Sweep } from "./data/sweep";
import type { Trace } from "./data/trace";
import { callMenu, chosenCall, functionView } from "./function";
import { modelTitle, modelView } from "./model/model";
import { modelSubject } from "./model/subject";
import { problems } from "./problems";
import { sourceView } from "./source/source";
import { summaryView } from "./summary/summary";
import { kernelSubject, type Subject } from "./sweep/subject";
import { sweepView } from "./sweep/sweep";
import { tilesView } from "./tiles/tiles";
import { timelineView } from "./timeline/timeline";
import { type Child, h } from "./ui/dom";
import { count, counted, percent } from "./ui/format";
import type { Views } from "./ui/tabs";
import { notice } from "./ui/widgets";

export interface Page {
  title: string;
  views: Views;
}

/** Says so if the trace does not cover the whole run. */
function coverageNotice({ metadata, recorded }: Trace): Child {
  const { report, stopped_at, max_events, windowed } = metadata;
  if (stopped_at === null && !windowed) return undefined;
  const share = report ? `, ${percent((recorded.to - recorded.from) / report.cycles)} of the run` : "";
  const why =
    stopped_at === null
      ? "Only a window was recorded"
      : `The detail stops at the limit of ${count(max_events)} events (see --trace-limit and --trace-steps)`;
  const span = `cycles ${count(recorded.from)} to ${count(recorded.to)}${share}`;
  return notice("note", `${why}: ${span}.${report ? " The Summary and Source views count the whole run." : ""}`);
}

/** `head` goes above each view. */
function runViews(run: Run, head?: () => Child): Views {
  const { report, trace } = run;
  const view = (build: () => Child) => () => [head?.(), problems(run, true), build()];
  return {
    ...(report && { Summary: view(() => summaryView(report, trace !== undefined)) }),
    ...(trace && { Timeline: view(() => [coverageNotice(trace), timelineView(trace)]) }),
    ...((trace ?? report?.lines) && { Source: view(() => sourceView(run)) }),
    ...(trace && { Tiles: view(() => [coverageNotice(trace), tilesView(trace)]) }),
  };
}

function functionPage(document: FunctionReport, runs: Run[]): Page {
  const run = runs[chosenCall(document)];
  const untraced = document.traces && !run?.trace && "Only the slower calls have a timeline, and this one has none.";
  const name = document.name ?? "Function";
  return {
    title: run?.report ? `${name} on ${machineName(run.report)}` : name,
    views: {
      Function: () => functionView(document),
      ...(run && runViews(run, () => h("div", { class: "toolbar" }, callMenu(document), untraced))),
    },
  };
}

function sweepPage<R>(sweep: Sweep<R>, subject: Subject<R>): Page {
  const titles = [...new Set(sweep.points.flatMap(({ report }) => (report ? subject.title(report) : [])))];
  const title = titles.length > 3 ? `${titles[0]!} and ${count(titles.length - 1)} more` : titles.join("; ");
  return { title, views: { Sweep: () => sweepView(sweep, subject) } };
}

export function pageOf(document: Document): Page {
  switch (document.kind) {
    case "run": {
      const { report, trace } = document;
      const machine = report ? machineName(report) : trace && trace.chips > 1 && counted(trace.chips, "chip");
      const title = [report?.kernel ?? trace?.metadata.kernel, machine].filter(Boolean).join(" on ");
      return { title, views: runViews(document) };
    }
    case "function":
      return functionPage(document.function, document.runs);
    case "comparison": {
      const [{ report: a }, { report: b }] = document.sides;
      const { summary } = kernelSubject;
      const views = { Compare: () => compareView(document), A: () => summary(a), B: () => summary(b) };
      return { title: `${a.kernel} and ${b.kernel}`, views };
    }
    case "sweep":
      return sweepPage(document.sweep, kernelSubject);
    case "model sweep":
      return sweepPage(document.sweep, modelSubject(document.sweep));
    case "model":
      return { title: modelTitle(document.report), views: { Model: () => modelView(document.report) } };
  }
}
