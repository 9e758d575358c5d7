// The small parts that the views are made of.
import { causes, causesOf, type CyclesByCause, type Note, type Report } from "../data/report";
import { color, heatColor } from "./colors";
import { type Child, h } from "./dom";
import { counted, percent, setting } from "./format";
import { causeTerms, type Term } from "./glossary";

export function explained({ name, meaning }: Term): HTMLElement {
  return h("span", { class: "term", tabindex: 0, tip: meaning }, name);
}

export function card(title: Term, ...children: Child[]): HTMLElement {
  return h("section", { class: "card", "aria-label": title.name }, h("h2", {}, explained(title)), children);
}

export function notice(kind: "note" | "warning" | "failure", ...children: Child[]): HTMLElement {
  return h("div", { class: `notice ${kind}`, role: kind === "failure" ? "alert" : "note" }, children);
}

export function noteLine({ level, text }: Omit<Note, "kind">): HTMLElement {
  return h("p", { class: `remark ${level}` }, text);
}

export function stat(term: Term, value: string, detail: Child): HTMLElement {
  return h(
    "div",
    { class: "stat", role: "group", "aria-label": term.name },
    explained(term),
    h("strong", {}, value),
    h("small", {}, detail),
  );
}

export function button(label: string, click: () => void, tip?: string): HTMLButtonElement {
  return h("button", { type: "button", tip, on: { click } }, label);
}

export function choice(label: string, options: string[], chosen: number, change: (index: number) => void): HTMLElement {
  const menu = h(
    "select",
    { "aria-label": label },
    options.map((option, i) => h("option", { selected: i === chosen }, option)),
  );
  menu.addEventListener("change", () => {
    change(menu.selectedIndex);
  });
  return h("label", { class: "choice" }, label, menu);
}

/** A line of code, with a button that copies it. */
export function copyable(text: string): HTMLElement {
  const code = h("code", {}, text);
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(code);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- a notebook's frame is denied navigator.clipboard
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return h("div", { class: "copyable" }, copy, code);
}

export function tag(tone: "good" | "warning" | "bad" | "", name: string, tip?: string): HTMLElement {
  return h("span", { class: `tag ${tone}`, tip }, name);
}

export function swatch(fill: string): HTMLElement {
  return h("i", { class: "swatch", style: { background: fill } });
}

/** `entries` are keyed by the names of their colours. */
export function legend(entries: Record<string, Term>): HTMLElement {
  return h(
    "div",
    { class: "legend" },
    Object.entries(entries).map(([key, term]) => h("span", { tip: term.meaning }, swatch(color(key)), term.name)),
  );
}

/** After a fault there is no report, and it has every cause. */
export function causeLegend(report: Report | null | undefined): HTMLElement {
  return legend(Object.fromEntries((report ? causesOf([report]) : causes).map((cause) => [cause, causeTerms[cause]])));
}

export function heatLegend(low: string, high: string): HTMLElement {
  const ramp = h("i", {
    class: "ramp",
    style: { background: `linear-gradient(90deg, ${heatColor(0)}, ${heatColor(1)})` },
  });
  return h("div", { class: "legend" }, h("span", {}, low, ramp, high));
}

export function facts(rows: ([Term | string, Child] | false)[]): HTMLElement {
  return h(
    "dl",
    { class: "facts" },
    rows.map(
      (row) => row && [h("dt", {}, typeof row[0] === "string" ? row[0] : explained(row[0])), h("dd", {}, row[1])],
    ),
  );
}

export function settings(values: Record<string, unknown>): HTMLElement {
  return h(
    "div",
    { class: "settings" },
    Object.entries(values)
      .filter(([, value]) => value !== null)
      .map(([key, value]) =>
        h(
          "span",
          {},
          `${key} `,
          h(
            "b",
            {},
            typeof value === "number" && !Number.isInteger(value)
              ? String(Number(value.toPrecision(4)))
              : setting(value),
          ),
        ),
      ),
  );
}

export interface Segment {
  share: number;
  fill: string;
  tip?: string;
}

/** A bar whose whole width is a share of 1. */
export function bar(segments: Segment[]): HTMLElement {
  return h(
    "div",
    { class: "bar" },
    segments.map(
      ({ share, fill, tip }) =>
        share > 0 && h("i", { tip, style: { width: `${String(100 * Math.min(share, 1))}%`, background: fill } }),
    ),
  );
}

export function causeBar(byCause: CyclesByCause, fullCycles: number): HTMLElement {
  return bar(
    causes.map((cause) => {
      const cycles = byCause[cause] ?? 0;
      const { name, meaning } = causeTerms[cause];
      return {
        share: cycles / fullCycles,
        fill: color(cause),
        tip: `${name}: ${counted(cycles, "cycle")}\n${meaning}`,
      };
    }),
  );
}

export interface Meter extends Segment {
  term: Term;
  amount?: string;
}

export function meters(rows: Meter[]): HTMLElement {
  return h(
    "div",
    { class: "meters", role: "list" },
    rows.map((row) =>
      h(
        "div",
        { role: "listitem", "aria-label": row.term.name },
        explained(row.term),
        bar([row]),
        h("span", { class: "number quiet" }, row.amount),
        h("span", { class: "number" }, percent(row.share)),
      ),
    ),
  );
}
