// A table that sorts by any column, and whose rows may be picked.
import { address, watch } from "./address";
import { type Child, h } from "./dom";
import { count } from "./format";
import type { Term } from "./glossary";
import { live } from "./live";
import { button } from "./widgets";

export interface Column<Row> {
  title: Term | string;
  cell: (row: Row) => Child;
  /** Rows without a key go last. A column without this does not sort. */
  key?: (row: Row) => number | string | undefined;
  isText?: boolean;
}

export interface Picking<Row> {
  pick: (row: Row) => void;
  /** Reads from the address which row is marked. */
  picked?: () => Row | undefined;
}

const rowsPerPage = 200;

const nameOf = <Row>({ title }: Column<Row>) => (typeof title === "string" ? title : title.name);

function sorted<Row>(rows: Row[], key: NonNullable<Column<Row>["key"]>, sign: number): Row[] {
  return [...rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)));
  });
}

/** `sign` is 1 if the table is sorted up by this column, -1 if down, and else 0. */
function heading<Row>(column: Column<Row>, sign: number, sortBy: (order: string) => void): HTMLElement {
  const { title, key, isText } = column;
  const [name, tip] = [nameOf(column), typeof title === "string" ? undefined : title.meaning];
  const sorter = key && button(name, () => sortBy(sign > 0 ? `-${name}` : name), tip);
  sorter?.setAttribute("aria-label", `Sort by ${name}`);
  return h(
    "th",
    { class: !isText && "number", scope: "col", "aria-sort": sign !== 0 && (sign > 0 ? "ascending" : "descending") },
    sorter ?? h("span", { tip }, name),
  );
}

/** Tab enters the rows at the first, and the arrow keys move among them. */
function makePickable(element: HTMLElement, isFirst: boolean, pick: () => void): void {
  element.tabIndex = isFirst ? 0 : -1;
  element.addEventListener("click", pick);
  element.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") pick();
    const next = { ArrowDown: element.nextElementSibling, ArrowUp: element.previousElementSibling }[key];
    if (next instanceof HTMLElement) next.focus();
  });
}

/** Unlike scrollIntoView, it leaves the page where it is. */
function scrollWithinTable(line: HTMLElement): void {
  const frame = line.closest(".table")!;
  const [own, around] = [line.getBoundingClientRect(), frame.getBoundingClientRect()];
  if (own.top < around.top || own.bottom > around.bottom) frame.scrollTop += own.top - around.top - around.height / 3;
}

function body<Row>(columns: Column<Row>[], rows: Row[], picking?: Picking<Row>): HTMLElement {
  const lines = rows.map((row, i) => {
    const cells = columns.map(({ cell, isText }) => h("td", { class: !isText && "number" }, cell(row)));
    const line = h("tr", {}, cells);
    if (picking) makePickable(line, i === 0, () => picking.pick(row));
    return line;
  });
  const element = h("tbody", {}, lines);
  watch(element, () => {
    const picked = picking?.picked?.();
    lines.forEach((line, i) => (line.ariaCurrent = rows[i] === picked ? "true" : null));
    const line = picked && lines[rows.indexOf(picked)];
    if (line) requestAnimationFrame(() => scrollWithinTable(line));
  });
  return element;
}

/** The address keeps the order under `id`, as in "sort.points=-Time". */
export function table<Row>(id: string, columns: Column<Row>[], rows: Row[], picking?: Picking<Row>): HTMLElement {
  const [orderKey, lengthKey] = [`sort.${id}`, `length.${id}`];
  return live(h("div", { class: "table" }), () => {
    const order = address.get(orderKey);
    const signOf = (column: Column<Row>) => Number(order === nameOf(column)) - Number(order === `-${nameOf(column)}`);
    const by = columns.find(signOf);
    const length = Number(address.get(lengthKey)) || rowsPerPage;
    const shown = (by?.key ? sorted(rows, by.key, signOf(by)) : rows).slice(0, length);
    const headings = columns.map((each) => heading(each, signOf(each), (next) => address.go({ [orderKey]: next })));
    const showMore = () => address.go({ [lengthKey]: String(length + 5 * rowsPerPage) });
    return [
      h("table", {}, h("thead", {}, h("tr", {}, headings)), body(columns, shown, picking)),
      rows.length > length && button(`Show more (${count(rows.length - length)} left)`, showMore),
    ];
  });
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
