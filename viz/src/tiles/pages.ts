// Which parts of a tensor the DMAs touched, along the axis on which they differ most. In a paged cache, that is the page.
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { color, heatColor } from "../ui/colors";
import { fill, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { card, choice, heatLegend, keepingFocus } from "../ui/widgets";
import { CellMap, wrapped } from "./cell_map";

const mostCells = 16384;

/** The start and size on each axis, from a block such as "[3, 0:16, 0:128]". */
function ranges({ event }: Slice): { start: number; size: number }[] {
  return (event.args.block?.match(/\d+(:\d+)?/g) ?? []).map((text) => {
    const [start = 0, end = start + 1] = text.split(":").map(Number);
    return { start, size: end - start };
  });
}

interface Division {
  axis: number;
  /** The elements in one part. */
  stride: number;
  parts: number;
}

function divide(shape: number[], transfers: Slice[]): Division {
  const blocks = transfers.map(ranges);
  const variety = (blocks[0] ?? []).map((_, axis) => new Set(blocks.map((block) => block[axis]?.start)).size);
  const axis = Math.max(variety.indexOf(Math.max(...variety)), 0);
  const along = blocks.map((block) => block[axis] ?? { start: 0, size: 1 });
  // A kernel may see the tensor in another shape than it was declared in.
  const declared = variety.length === shape.length ? (shape[axis] ?? 1) : 1;
  const extent = along.reduce((most, { start, size }) => Math.max(most, start + size), declared);
  const stride = along.reduce((most, { size }) => Math.max(most, size), Math.ceil(extent / mostCells));
  return { axis, stride, parts: Math.ceil(extent / stride) };
}

export class PagesCard {
  readonly element = h("div");
  private readonly byTensor = new Map<string, Slice[]>();
  private shown: { tensor: string; map: CellMap<number>; partOf: (transfer: Slice) => number } | undefined;
  private marked: Slice[] = [];

  constructor(private readonly trace: Trace) {
    for (const transfer of trace.ofKind("dma").flatMap((track) => track.startingIn(0, Infinity))) {
      const { tensor } = transfer.event.args;
      if (tensor === undefined) continue;
      if (!this.byTensor.has(tensor)) this.byTensor.set(tensor, []);
      this.byTensor.get(tensor)!.push(transfer);
    }
    const busiest = [...this.byTensor].sort(([, a], [, b]) => b.length - a.length)[0];
    if (busiest) this.show(busiest[0]);
  }

  /** Outlines the parts that these DMAs touched. */
  mark(transfers: Slice[]): void {
    this.marked = transfers;
    const { shown } = this;
    shown?.map.mark(transfers.filter(({ event }) => event.args.tensor === shown.tensor).map(shown.partOf));
  }

  private show(tensor: string): void {
    const transfers = this.byTensor.get(tensor) ?? [];
    const { axis, stride, parts } = divide(this.trace.metadata.tensors[tensor] ?? [], transfers);
    const partOf = (transfer: Slice) => Math.floor((ranges(transfer)[axis]?.start ?? 0) / stride);
    const touches = new Array<number>(parts).fill(0);
    for (const transfer of transfers) touches[partOf(transfer)]!++;
    const most = Math.max(...touches);

    const noun = stride === 1 && /page|cache/.test(tensor) ? "page" : "block";
    const axes = wrapped(noun === "page" ? "page" : `index on axis ${String(axis)}`, parts, stride);
    const cells = touches.map((times, part) => ({
      item: part,
      x: part % axes.x.extent,
      y: Math.floor(part / axes.x.extent),
      fill: times === 0 ? color("line") : heatColor(times / most),
      tip: `${tensor}, ${noun} at ${count(part * stride)}: ${counted(times, "DMA")}`,
    }));
    this.shown = { tensor, partOf, map: new CellMap(cells, axes, 300) };
    this.mark(this.marked);

    const names = [...this.byTensor.keys()];
    const touched = `${count(touches.filter(Boolean).length)} of ${counted(parts, noun)}`;
    const content = card(
      {
        name: noun === "page" ? "Pages touched" : "Blocks touched",
        meaning: "How many recorded DMAs touched each part of a tensor. Those of the picked step are outlined.",
      },
      h(
        "div",
        { class: "toolbar" },
        choice("Tensor", names, names.indexOf(tensor), (i) => this.show(names[i]!)),
        h("span", {}, `${touched}, in ${counted(transfers.length, "DMA")}`),
        heatLegend("0", counted(most, "DMA")),
      ),
      this.shown.map.element,
    );
    keepingFocus(this.element, () => fill(this.element, content));
  }
}
