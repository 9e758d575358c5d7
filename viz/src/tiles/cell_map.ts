// A map of square cells, for the grid's steps and a tensor's pages.
import * as Plot from "@observablehq/plot";
import { address, type Changes } from "../ui/address";
import { chart, eachShape } from "../ui/chart";
import { color } from "../ui/colors";

export interface Cell<Item> {
  item: Item;
  x: number;
  y: number;
  fill: string;
  /** Written in the cell, if there is room. */
  label: string;
  tip: string;
}

export interface MapAxis {
  name: string;
  extent: number;
  /** The index that each place stands for is this many times the place. */
  stride?: number;
}

/** Folds one long axis into rows. */
export function wrapped(name: string, extent: number, stride = 1): { x: MapAxis; y: MapAxis } {
  const columns = Math.min(extent, Math.max(8, 2 ** Math.round(Math.log2(extent) / 2)));
  const rows = Math.ceil(extent / columns);
  return {
    x: { name: rows === 1 ? name : `${name}: the row's number plus the column's`, extent: columns, stride },
    y: { name: "", extent: rows, stride: columns * stride },
  };
}

function scale({ extent, stride = 1 }: MapAxis, size: number, labelSize: number): Plot.ScaleOptions {
  const domain = Array.from({ length: extent }, (_, i) => i);
  const every = 2 ** Math.ceil(Math.log2(Math.max(1, labelSize / size)));
  const tickFormat = (place: number) => String(place * stride);
  return { domain, label: null, ticks: domain.filter((i) => i % every === 0), tickFormat, tickSize: 0, round: false };
}

export class CellMap<Item> {
  readonly element: HTMLElement;
  private readonly shapes = new Map<Item, SVGElement>();
  private marked = new Set<Item>();

  /** `changeTo` gives the change of address that picks an item. */
  constructor(cells: Cell<Item>[], axes: { x: MapAxis; y: MapAxis }, changeTo?: (item: Item) => Changes) {
    const margins = { marginLeft: 52, marginTop: 40, marginBottom: 4 };
    const decorate = (shape: SVGElement, { item, tip }: Cell<Item>) => {
      this.shapes.set(item, shape);
      shape.dataset.tip = tip;
      shape.classList.toggle("marked", this.marked.has(item));
      if (changeTo) shape.addEventListener("click", () => address.go(changeTo(item)));
    };
    // The heat colours follow the theme, and the others are light in both.
    const ink = ({ fill }: Cell<Item>) => color(fill.includes("--heat") ? "text" : "ink");
    this.element = chart((room) => {
      const size = Math.min(84, (room - 60) / axes.x.extent, Math.max(560 / axes.y.extent, 6));
      const shape = { x: "x", y: "y", fill: "fill", inset: size > 6 ? 0.75 : 0, rx: size > 14 ? 2 : 0 };
      return {
        ...margins,
        marginRight: room - 52 - size * axes.x.extent,
        height: 44 + size * axes.y.extent,
        padding: 0,
        color: { type: "identity" },
        x: { ...scale(axes.x, size, 12 + 7 * String(axes.x.extent * (axes.x.stride ?? 1)).length), axis: "top" },
        y: scale(axes.y, size, 16),
        marks: [
          Plot.cell(cells, { ...shape, render: eachShape(cells, decorate) }),
          size < 40
            ? null
            : Plot.text(cells, { x: "x", y: "y", text: "label", fill: ink, pointerEvents: "none", fontSize: 11 }),
          Plot.text([`${axes.x.name} →`], { frameAnchor: "top-left", dy: -36 }),
          Plot.text(axes.y.name ? [`${axes.y.name} ↓`] : [], { frameAnchor: "top-left", dx: -52, dy: -18 }),
        ],
      };
    });
    this.element.classList.add("cells");
    if (changeTo) this.listenToArrows(cells, changeTo);
  }

  mark(items: Item[]): void {
    for (const item of this.marked) this.shapes.get(item)?.classList.remove("marked");
    this.marked = new Set(items);
    for (const item of items) this.shapes.get(item)?.classList.add("marked");
  }

  private listenToArrows(cells: Cell<Item>[], changeTo: (item: Item) => Changes): void {
    this.element.tabIndex = 0;
    this.element.addEventListener("keydown", (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!move) return;
      event.preventDefault();
      const from = cells.find(({ item }) => this.marked.has(item));
      const to = from ? cells.find(({ x, y }) => x === from.x + move[0]! && y === from.y + move[1]!) : cells[0];
      if (to) address.adjust(changeTo(to.item));
    });
  }
}
