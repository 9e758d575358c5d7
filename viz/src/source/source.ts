// The Source view: the kernel's lines beside their instructions, with the cycles of the whole run.
import { type LineCost, type Report, totalCycles } from "../data/report";
import type { Address, Trace } from "../data/trace";
import type { Links } from "../links";
import { fill, h } from "../ui/dom";
import { percent, shortPath } from "../ui/format";
import { causeTerms } from "../ui/glossary";
import { button, choice, keepingFocus, legend } from "../ui/widgets";

import { Listing } from "./listing";

export class SourceView {
  readonly element: HTMLElement;
  private readonly sourcePane = h("section", { class: "pane" });
  private readonly assemblyPane = h("section", { class: "pane" });
  private readonly costs: LineCost[];
  private readonly files: string[];
  private readonly runCycles: number;
  private source: { file: string; listing: Listing } | undefined;
  private assembly: { stage: number; listing: Listing } | undefined;
  private pickedLine = 0;
  private pickedPc: number | undefined;

  /** Without a trace there is no assembly, and only the lines that were charged a cycle. */
  constructor(
    report: Report | undefined,
    private readonly trace: Trace | undefined,
    private readonly links: Links,
  ) {
    this.costs = report?.lines ?? [];
    this.runCycles = report?.cycles ?? Infinity;
    const charged = this.costs.map(({ file }) => file);
    this.files = [...new Set([...Object.keys(trace?.metadata.sources ?? {}), ...charged])];
    const panes = h("div", { class: "panes" }, this.files.length > 0 && this.sourcePane, trace && this.assemblyPane);
    this.element = h("div", { class: "source full" }, panes, legend(causeTerms));

    this.showStage(0);
    const costliest = [...this.costs].sort((a, b) => b.cycles - a.cycles)[0];
    if (costliest) this.pickLine(costliest.file, costliest.line);
    else this.showFile(this.files[0] ?? "");
  }

  pickInstruction(address: Address): void {
    const instruction = this.trace?.instruction(address);
    if (!instruction) return;
    this.showStage(address.stage);
    this.mark(instruction.file, instruction.line, address.pc);
  }

  private pickLine(file: string, line: number): void {
    const hasLine = (stage: number) => this.instructionsOf(stage, file, line).length > 0;
    const stages = [this.assembly?.stage ?? 0, ...(this.trace?.metadata.stages.keys() ?? [])];
    this.showStage(stages.find(hasLine) ?? stages[0]!);
    this.mark(file, line);
  }

  private mark(file: string, line: number, pc?: number): void {
    this.showFile(file);
    this.source?.listing.mark([], line);
    const related = this.instructionsOf(this.assembly?.stage ?? 0, file, line);
    [this.pickedLine, this.pickedPc] = [line, pc ?? related[0]];
    this.assembly?.listing.mark(related, this.pickedPc);
  }

  /** The costliest first. */
  private instructionsOf(stage: number, file: string, line: number): number[] {
    const code = this.trace?.metadata.stages[stage]?.code ?? [];
    return code
      .flatMap((instruction, pc) => (instruction.file === file && instruction.line === line ? [pc] : []))
      .sort((a, b) => totalCycles(code[b]!.cycles_by_cause) - totalCycles(code[a]!.cycles_by_cause));
  }

  private showFile(file: string): void {
    if (this.source?.file === file) return;
    const costs = new Map(this.costs.filter((cost) => cost.file === file).map((cost) => [cost.line, cost]));
    const text = this.trace?.metadata.sources[file];
    const texts = text?.split("\n").map((line, i) => ({ line: i + 1, text: line })) ?? [...costs.values()];
    const lines = texts.map(({ line, text }) => ({
      number: line,
      text: line === 0 ? "# instructions with no known line" : text,
      byCause: costs.get(line)?.cycles_by_cause ?? {},
    }));
    const listing = new Listing("Source lines", lines, this.runCycles, (line) => this.pickLine(file, line));
    this.source = { file, listing };

    const names = this.files.map((name) => {
      const cycles = this.costs.reduce((sum, cost) => sum + (cost.file === name ? cost.cycles : 0), 0);
      return `${shortPath(name, this.files) || "unknown"} (${percent(cycles / this.runCycles)})`;
    });
    const menu = choice("File", names, this.files.indexOf(file), (i) => this.showFile(this.files[i]!));
    if (file) menu.dataset.tip = file;
    const link = this.trace && button("Find line in timeline", () => this.links.findLine(file, this.pickedLine));
    keepingFocus(this.sourcePane, () =>
      fill(this.sourcePane, h("div", { class: "toolbar" }, menu, link), listing.element),
    );
  }

  private showStage(stage: number): void {
    const stages = this.trace?.metadata.stages ?? [];
    const code = stages[stage]?.code;
    if (!code || this.assembly?.stage === stage) return;
    const lines = code.map(({ text, labels, cycles_by_cause }, number) => ({
      number,
      text,
      labels,
      byCause: cycles_by_cause,
    }));
    const runCycles = stages
      .flatMap((each) => each.code)
      .reduce((sum, instruction) => sum + totalCycles(instruction.cycles_by_cause), 0);
    const listing = new Listing("Instructions", lines, runCycles, (pc) => this.pickInstruction({ stage, pc }));
    this.assembly = { stage, listing };

    const names = stages.map(({ name }) => name);
    const toolbar = h(
      "div",
      { class: "toolbar" },
      choice("Assembly of", names, stage, (i) => this.showStage(i)),
      button("Find instruction in timeline", () => this.links.findInstruction({ stage, pc: this.pickedPc ?? 0 })),
    );
    keepingFocus(this.assemblyPane, () => fill(this.assemblyPane, toolbar, listing.element));
  }
}
