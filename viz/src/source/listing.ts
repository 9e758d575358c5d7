// Lines of code with the cycles charged to each. One can be picked, by click or by the arrow keys.
import { type CyclesByCause, stallCycles, totalCycles } from "../data/report";
import { address, type Changes } from "../ui/address";
import { h } from "../ui/dom";
import { count, percent } from "../ui/format";
import { terms } from "../ui/glossary";
import { causeBar, explained, notice } from "../ui/widgets";
import { highlighted } from "./highlight";
import type { Remark } from "./remarks";

export interface ListedLine {
  number: number;
  text: string;
  labels?: string[] | undefined;
  byCause: CyclesByCause;
  remarks?: Remark[];
}

/** The browser lays out only the chunks in view, which keeps a long program quick. */
const linesPerChunk = 100;
/** A picked line nearer than this to an edge is scrolled to the middle. */
const marginPixels = 56;

export class Listing {
  readonly element: HTMLElement;
  private readonly rows = new Map<number, HTMLElement>();
  private picked: number | undefined;

  /** `changeTo` gives the change of address that picks a line. */
  constructor(name: string, lines: ListedLine[], allCycles: number, changeTo: (number: number) => Changes) {
    const largest = lines.reduce((most, { byCause }) => Math.max(most, totalCycles(byCause)), 1);
    const chunks: HTMLElement[] = [];
    lines.forEach(({ number, text, labels = [], byCause, remarks = [] }, i) => {
      if (i % linesPerChunk === 0) chunks.push(h("div", { class: "chunk" }));
      const [cycles, stalls] = [totalCycles(byCause), stallCycles(byCause)];
      const click = () => address.go(changeTo(number));
      const row = h(
        "div",
        { class: `line ${remarks[0]?.kind ?? ""}`, role: "option", "data-number": number, on: { click } },
        h("span", { class: "cycles", tip: cycles > 0 ? `${percent(cycles / allCycles)} of the cycles` : undefined }, [
          cycles > 0 && count(cycles),
        ]),
        h("span", { class: "stalls" }, stalls > 0 && count(stalls)),
        cycles > 0 ? causeBar(byCause, largest) : h("span"),
        h("span", { class: "quiet" }, String(number)),
        h("code", { style: { "--hang": `${String(text.search(/\S|$/) + 4)}ch` } }, highlighted(text)),
        remarks.map((remark) => notice(remark.kind, remark.text)),
      );
      this.rows.set(number, row);
      chunks.at(-1)!.append(...labels.map((label) => h("div", { class: "line" }, h("b", {}, `${label}:`))), row);
    });

    const head = h("div", { class: "line head" }, [terms.cycles, terms.stalls].map(explained), [
      explained({ ...terms.causes, name: "Causes" }),
    ]);
    this.element = h("div", { class: "listing", role: "listbox", "aria-label": name, tabindex: 0 }, head, chunks);
    this.element.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const next = step && lines[lines.findIndex(({ number }) => number === this.picked) + step];
      if (!next) return;
      event.preventDefault();
      address.adjust(changeTo(next.number));
    });
  }

  /** Marks these lines, and brings `picked` into view. */
  mark(related: number[], picked: number | undefined): void {
    this.picked = picked;
    const marked = new Set(related);
    for (const [number, row] of this.rows) {
      row.classList.toggle("related", marked.has(number));
      row.ariaSelected = number === picked ? "true" : null;
    }
    const row = this.rows.get(picked ?? -1);
    requestAnimationFrame(() => {
      if (!row) return;
      const [own, frame] = [row.getBoundingClientRect(), this.element.getBoundingClientRect()];
      const isInView = own.top >= frame.top + marginPixels && own.bottom <= frame.bottom - marginPixels;
      if (!isInView) row.scrollIntoView({ block: "center" });
    });
  }
}
