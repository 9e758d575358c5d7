// The Source view: the kernel's lines beside their instructions, with the cycles of one stage or of the whole run.
import { lineKey, lineOf, momentOf, type SourceLine } from "../data/place";
import { totalCycles } from "../data/report";
import { faultOf, type Run } from "../data/run";
import type { InstructionId, Trace } from "../data/trace";
import { findInTimeline } from "../links";
import { chosenStage, stageMenu } from "../stage";
import { instructionQuery, parseInstruction } from "../timeline/search";
import { address, watch } from "../ui/address";
import { type Child, h } from "../ui/dom";
import { percent, shortPath } from "../ui/format";
import { live } from "../ui/live";
import { button, causeLegend, choice, notice } from "../ui/widgets";
import { chipWaits } from "./chip_waits";
import { type Cost, instructionsOf, lineCosts, sourceFiles } from "./costs";
import { type ListedLine, Listing } from "./listing";
import { remarksOf } from "./remarks";

class SourceView {
  private readonly files: string[];
  private readonly costs: Cost[];
  private readonly cycles: number;

  /** Without a trace there is no assembly, and only the lines that were charged a cycle or have a remark. */
  constructor(
    private readonly run: Run,
    private readonly stage: number | undefined,
  ) {
    this.files = sourceFiles(run);
    this.costs = lineCosts(run, stage);
    this.cycles = this.costs.reduce((sum, { cycles }) => sum + cycles, 0);
  }

  panes(): Child {
    const { trace } = this.run;
    return [
      this.files.length > 0 && live(h("section", { class: "pane" }), () => this.sourcePane()),
      trace && live(h("section", { class: "pane" }), () => this.assemblyPane(trace)),
    ];
  }

  /** The address's instruction, if it is one of the chosen stage. */
  private namedInstruction(): InstructionId | undefined {
    const id = parseInstruction(address.get("instruction") ?? "");
    return id && id.stage === (this.stage ?? id.stage) && this.run.trace?.instruction(id) ? id : undefined;
  }

  /** Until one is picked, it is the fault's, or else the costliest. */
  private pickedLine(): SourceLine {
    const id = this.namedInstruction();
    if (id) return this.run.trace!.instruction(id)!;
    const lines = [lineOf(address.get("line")), lineOf(faultOf(this.run)), this.costs[0]];
    return lines.find((line) => line && this.files.includes(line.file)) ?? { file: this.files[0] ?? "", line: 1 };
  }

  private pickedInstruction(trace: Trace): InstructionId | undefined {
    const own = instructionsOf(trace, this.pickedLine(), this.stage);
    const faulted = momentOf(faultOf(this.run) ?? "")?.stage;
    return this.namedInstruction() ?? own.find(({ stage }) => trace.metadata.stages[stage]!.name === faulted) ?? own[0];
  }

  private linesOf(file: string): ListedLine[] {
    const { report, trace } = this.run;
    const remarks = remarksOf(this.run).filter((remark) => remark.file === file);
    const texts = new Map([
      ...remarks.map(({ line }) => [line, ""] as const),
      ...(report?.lines ?? []).filter((cost) => cost.file === file).map(({ line, text }) => [line, text] as const),
      ...(trace?.metadata.sources[file]?.split("\n") ?? []).map((text, i) => [i + 1, text] as const),
    ]);
    const costs = new Map(this.costs.filter((cost) => cost.file === file).map((cost) => [cost.line, cost]));
    return [...texts]
      .sort(([a], [b]) => a - b)
      .map(([number, text]) => ({
        number,
        text: number === 0 ? "# instructions with no known line" : text,
        byCause: costs.get(number)?.cycles_by_cause ?? {},
        remarks: remarks.filter(({ line }) => line === number),
      }));
  }

  private sourcePane(): Child {
    const { files, costs, cycles, stage } = this;
    const { trace } = this.run;
    const file = address.derive(() => this.pickedLine().file);
    const changeTo = (line: SourceLine) => ({ line: lineKey(line), instruction: undefined });
    const listing = new Listing("Source lines", this.linesOf(file), cycles, (line) => changeTo({ file, line }));
    watch(listing.element, () => listing.mark([], this.pickedLine().line));

    const names = files.map((name) => {
      const own = costs.reduce((sum, cost) => sum + (cost.file === name ? cost.cycles : 0), 0);
      return `${shortPath(name, files) || "unknown"}${cycles > 0 ? ` (${percent(own / cycles)})` : ""}`;
    });
    const menu = choice("File", names, files.indexOf(file), (i) =>
      address.go(changeTo(costs.find((cost) => cost.file === files[i]) ?? { file: files[i]!, line: 1 })),
    );
    if (file) menu.dataset.tip = file;
    const query = () => {
      const line = this.pickedLine();
      return line.line > 0 && instructionsOf(trace!, line, stage).length > 0 ? lineKey(line) : undefined;
    };
    const tools = trace ? [stageMenu(trace.metadata.stages), menu, findButton("line", trace, query)] : menu;
    const waits = h("div", { class: "chip-waits", role: "group", "aria-label": "Waits by chip" });
    return [
      h("div", { class: "toolbar" }, tools),
      listing.element,
      trace && trace.chips > 1 && live(waits, () => chipWaits(trace, this.pickedLine(), stage)),
    ];
  }

  private assemblyPane(trace: Trace): Child {
    const stage = address.derive(() => this.stage ?? this.pickedInstruction(trace)?.stage ?? 0);
    const { name, code } = trace.metadata.stages[stage]!;
    const lines = code.map(({ text, labels, cycles_by_cause }, number) => ({
      number,
      text,
      labels,
      byCause: cycles_by_cause,
    }));
    const cycles = this.cycles || lines.reduce((sum, { byCause }) => sum + totalCycles(byCause), 0);
    const changeTo = (pc: number) => ({ instruction: instructionQuery({ stage, pc }), line: lineKey(code[pc]!) });
    const listing = new Listing("Instructions", lines, cycles, changeTo);
    watch(listing.element, () => {
      const related = instructionsOf(trace, this.pickedLine(), stage).map(({ pc }) => pc);
      listing.mark(related, this.pickedInstruction(trace)?.pc);
    });
    const query = () => {
      const id = this.pickedInstruction(trace);
      return id && instructionQuery(id);
    };
    const title = h("span", { class: "quiet" }, `Assembly of ${name}`);
    return [h("div", { class: "toolbar" }, title, findButton("instruction", trace, query)), listing.element];
  }
}

/** It is disabled while `query` has nothing to search for. */
function findButton(what: string, trace: Trace, query: () => string | undefined): HTMLElement {
  const find = button(`Find ${what} in timeline`, () => findInTimeline(trace, query()!));
  watch(find, () => (find.disabled = query() === undefined));
  return find;
}

export function sourceView(run: Run): HTMLElement {
  const { report, trace } = run;
  return live(h("div", { class: "source full" }), () => {
    const stage = chosenStage(trace?.metadata.stages ?? report?.stages ?? []);
    const isWider = stage !== undefined && !trace;
    return [
      isWider && notice("note", "These are the cycles of all stages. Record a trace, with --html, for those of one."),
      h("div", { class: "panes" }, new SourceView(run, stage).panes()),
      causeLegend(report),
      report?.slice &&
        h("p", { class: "quiet" }, "The cycles are those of the one core that finished each stage last."),
    ];
  });
}
