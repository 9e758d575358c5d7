// A table that sorts by any column, and whose rows may be picked.
import { type Child, fill, h } from "./dom";
import { count } from "./format";
import type { Term } from "./glossary";
import { button, keepingFocus } from "./widgets";

export interface Column<Row> {
  title: Term | string;
  cell: (row: Row) => Child;
  /** Rows without a key go last. A column without this does not sort. */
  key?: (row: Row) => number | string | undefined;
  isText?: boolean;
}

const rowsPerPage = 200;

export class Table<Row> {
  readonly element = h("div", { class: "table" });
  private sorted: { column: Column<Row>; sign: number } | undefined;
  private shown = rowsPerPage;
  private marked: Row | undefined;
  private rowElements = new Map<Row, HTMLElement>();

  constructor(
    private readonly columns: Column<Row>[],
    private rows: Row[],
    private readonly pick?: (row: Row) => void,
  ) {
    this.render();
  }

  mark(row: Row): void {
    this.marked = row;
    for (const [each, element] of this.rowElements) element.setAttribute("aria-current", String(each === row));
  }

  private sortBy(column: Column<Row>, key: NonNullable<Column<Row>["key"]>): void {
    const sign = this.sorted?.column === column ? -this.sorted.sign : 1;
    this.sorted = { column, sign };
    this.rows = [...this.rows].sort((first, second) => {
      const [a, b] = [key(first), key(second)];
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)));
    });
    keepingFocus(this.element, () => {
      this.render();
    });
  }

  private heading(column: Column<Row>): HTMLElement {
    const { title, key, isText } = column;
    const [name, tip] = typeof title === "string" ? [title] : [title.name, title.meaning];
    const sign = this.sorted?.column === column ? this.sorted.sign : 0;
    const sorter = key && button(name, () => this.sortBy(column, key), tip);
    sorter?.setAttribute("aria-label", `Sort by ${name}`);
    return h(
      "th",
      { class: !isText && "number", scope: "col", "aria-sort": sign !== 0 && (sign > 0 ? "ascending" : "descending") },
      sorter ?? h("span", { tip }, name),
    );
  }

  private row(row: Row): HTMLElement {
    const cells = this.columns.map(({ cell, isText }) => h("td", { class: !isText && "number" }, cell(row)));
    const pick = this.pick;
    if (!pick) return h("tr", {}, cells);
    const element = h("tr", { tabindex: 0, "aria-current": String(row === this.marked) }, cells);
    element.addEventListener("click", () => pick(row));
    element.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") pick(row);
      const next = { ArrowDown: element.nextElementSibling, ArrowUp: element.previousElementSibling }[key];
      if (next instanceof HTMLElement) next.focus();
    });
    return element;
  }

  private render(): void {
    this.rowElements = new Map(this.rows.slice(0, this.shown).map((row) => [row, this.row(row)]));
    const hidden = this.rows.length - this.shown;
    const showMore = () => {
      this.shown += 5 * rowsPerPage;
      this.render();
    };
    const headings = this.columns.map((column) => this.heading(column));
    fill(
      this.element,
      h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, [...this.rowElements.values()])),
      hidden > 0 && button(`Show more (${count(hidden)} left)`, showMore),
    );
  }
}

export function table<Row>(columns: Column<Row>[], rows: Row[]): HTMLElement {
  return new Table(columns, rows).element;
}

/** A column of numbers, which sorts by them. */
export function numeric<Row>(
  title: Term | string,
  key: (row: Row) => number | undefined,
  format: (value: number) => string,
): Column<Row> {
  const cell = (row: Row) => {
    const value = key(row);
    return value === undefined ? "" : format(value);
  };
  return { title, key, cell };
}

export function textual<Row>(title: Term | string, key: (row: Row) => string): Column<Row> {
  return { title, key, cell: key, isText: true };
}
