// Which views each kind of document gets.
import { compareView } from "./compare";
import type { Document } from "./data/document";
import { chipName, type Report } from "./data/report";
import type { Sweep } from "./data/sweep";
import type { Trace } from "./data/trace";
import type { Links } from "./links";
import { modelSubject, modelTitle, modelView } from "./model/model";
import { SourceView } from "./source/source";
import { summaryView } from "./summary/summary";
import { kernelSubject, type Subject } from "./sweep/subject";
import { sweepView } from "./sweep/sweep";
import { tilesView } from "./tiles/tiles";
import { instructionQuery, lineQuery } from "./timeline/search";
import { TimelineView } from "./timeline/timeline";
import { h } from "./ui/dom";
import { count, percent } from "./ui/format";
import { Tabs } from "./ui/tabs";
import { notice } from "./ui/widgets";

export interface Page {
  title: string;
  tabs: Tabs;
}

/** Says so if the trace does not cover the whole run. */
function coverageNotice({ metadata, recorded }: Trace): HTMLElement | undefined {
  const { report, stopped_at, max_events, windowed, error } = metadata;
  if (error !== null) return notice("failure", `The run stopped at a fault, and the trace with it.\n${error}`);
  if (stopped_at === null && !windowed) return undefined;
  const share = report ? `, ${percent((recorded.to - recorded.from) / report.cycles)} of the run` : "";
  const why =
    stopped_at === null
      ? "Only a window was recorded"
      : `The detail stops at the limit of ${count(max_events)} events (see --trace-limit and --trace-steps)`;
  const span = `cycles ${count(recorded.from)} to ${count(recorded.to)}${share}`;
  return notice("note", `${why}: ${span}. The Summary and Source views count the whole run.`);
}

function runPage(report: Report | undefined, trace: Trace | undefined): Page {
  const tabs = new Tabs();
  let timeline: TimelineView | undefined;
  let source: SourceView | undefined;
  const find = (query: string) => {
    tabs.show("Timeline").focus();
    timeline?.find(query);
  };
  const links: Links = {
    findLine: (file, line) => find(lineQuery(file, line)),
    findInstruction: (address) => find(instructionQuery(address)),
    showSlice: (slice) => {
      tabs.show("Timeline").focus();
      timeline?.reveal(slice);
    },
    showInstruction: (address) => {
      tabs.show("Source").focus();
      source?.pickInstruction(address);
    },
  };
  const traced = (name: string, build: (trace: Trace) => HTMLElement) => {
    if (!trace) return;
    const isEmpty = trace.recorded.to === trace.recorded.from;
    const content = () => (isEmpty ? notice("warning", "No cycle of the run lies in the trace.") : build(trace));
    tabs.add(name, () => h("div", { class: "stack" }, coverageNotice(trace), content()));
  };

  if (report) tabs.add("Summary", () => summaryView(report));
  traced("Timeline", (trace) => (timeline = new TimelineView(trace, links)).element);
  if (trace ?? report?.lines) tabs.add("Source", () => (source = new SourceView(report, trace, links)).element);
  traced("Tiles", (trace) => tilesView(trace, links));
  return { title: report ? `${report.kernel} on ${chipName(report.chip)}` : (trace?.metadata.kernel ?? ""), tabs };
}

function sweepPage<R>(sweep: Sweep<R>, subject: Subject<R>): Page {
  const titles = [...new Set(sweep.points.flatMap(({ report }) => (report ? subject.title(report) : [])))];
  const title = titles.length > 3 ? `${titles[0]!} and ${count(titles.length - 1)} more` : titles.join("; ");
  return { title, tabs: new Tabs().add("Sweep", () => sweepView(sweep, subject)) };
}

export function pageOf(document: Document): Page {
  switch (document.kind) {
    case "run":
      return runPage(document.report, document.trace);
    case "comparison": {
      const tabs = new Tabs().add("Compare", () => compareView(document.runs));
      tabs.add("A", () => summaryView(document.runs[0].report)).add("B", () => summaryView(document.runs[1].report));
      return { title: document.runs.map(({ report }) => report.kernel).join(" and "), tabs };
    }
    case "sweep":
      return sweepPage(document.sweep, kernelSubject);
    case "model sweep":
      return sweepPage(document.sweep, modelSubject);
    case "model":
      return { title: modelTitle(document.report), tabs: new Tabs().add("Model", () => modelView(document.report)) };
  }
}
