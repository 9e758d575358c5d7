// Which parts of a tensor the DMAs touched: the pages of a paged cache, or the blocks of any other tensor.
import type { Trace } from "../data/trace";
import type { Slice } from "../data/track";
import { color, heatColor } from "../ui/colors";
import { fill, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { card, choice, heatLegend, keepingFocus } from "../ui/widgets";
import { CellMap, type MapAxis, wrapped } from "./cell_map";

const mostCells = 16384;
const mostUnwrapped = 64;

/** The start and size on each axis, from a block such as "[3, 0:16, 0:128]". */
function ranges({ event }: Slice): { start: number; size: number }[] {
  return (event.args.block?.match(/\d+(:\d+)?/g) ?? []).map((text) => {
    const [start = 0, end = start + 1] = text.split(":").map(Number);
    return { start, size: end - start };
  });
}

/** One axis of a tensor, cut into `extent` parts of `stride` elements. */
interface Division extends MapAxis {
  axis: number;
  stride: number;
}

/** Of the axes on which the DMAs differ, that with the most parts first. */
function divisions(shape: number[], transfers: Slice[]): Division[] {
  const blocks = transfers.map(ranges);
  const all = (blocks[0] ?? []).map((_, axis, { length: rank }) => {
    const along = blocks.map((block) => block[axis] ?? { start: 0, size: 1 });
    // A kernel may see the tensor in another shape than it was declared in.
    const declared = rank === shape.length ? shape[axis]! : 1;
    const length = along.reduce((most, { start, size }) => Math.max(most, start + size), declared);
    const stride = along.reduce((most, { size }) => Math.max(most, size), Math.ceil(length / mostCells));
    return { axis, name: `axis ${String(axis)}`, stride, extent: Math.ceil(length / stride) };
  });
  const divided = all.filter(({ extent }) => extent > 1).sort((a, b) => b.extent - a.extent);
  return divided.length > 0 ? divided : [{ axis: 0, name: "axis 0", stride: 1, extent: 1 }];
}

interface Parts {
  noun: string;
  total: number;
  axes: { x: MapAxis; y: MapAxis };
  /** Parts are numbered along the rows of the map. */
  partOf: (transfer: Slice) => number;
  describe: (part: number) => string;
}

function partsOf(tensor: string, shape: number[], transfers: Slice[]): Parts {
  const [main, second] = divisions(shape, transfers) as [Division, Division?];
  const place = (transfer: Slice, { axis, stride }: Division) =>
    Math.floor((ranges(transfer)[axis]?.start ?? 0) / stride);
  const where = ({ name, stride }: Division, part: number) => `${count(part * stride)} on ${name}`;
  const isPaged = main.stride === 1 && /pages|cache/.test(tensor);
  if (isPaged || !second || main.extent > mostUnwrapped) {
    return {
      noun: isPaged ? "page" : "block",
      total: main.extent,
      axes: wrapped(isPaged ? "page" : main.name, main.extent, main.stride),
      partOf: (transfer) => place(transfer, main),
      describe: (part) => (isPaged ? `page ${count(part)}` : `from ${where(main, part)}`),
    };
  }
  const [y, x] = main.axis < second.axis ? [main, second] : [second, main];
  return {
    noun: "block",
    total: x.extent * y.extent,
    axes: { x, y },
    partOf: (transfer) => place(transfer, y) * x.extent + place(transfer, x),
    describe: (part) => `from ${where(y, Math.floor(part / x.extent))} and ${where(x, part % x.extent)}`,
  };
}

export class PagesCard {
  readonly element = h("div");
  private readonly byTensor = new Map<string, Slice[]>();
  private shown: { tensor: string; map: CellMap<number>; partOf: Parts["partOf"] } | undefined;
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
    const shape = this.trace.metadata.tensors[tensor] ?? [];
    const { noun, total, axes, partOf, describe } = partsOf(tensor, shape, transfers);
    const touches = new Array<number>(total).fill(0);
    for (const transfer of transfers) touches[partOf(transfer)]!++;
    const most = Math.max(...touches);

    // By logarithms, so that a part touched once still shows beside one touched a hundred times.
    const cells = touches.map((times, part) => ({
      item: part,
      x: part % axes.x.extent,
      y: Math.floor(part / axes.x.extent),
      fill: times === 0 ? color("background") : heatColor(Math.log1p(3 * times) / Math.log1p(3 * most)),
      label: times === 0 ? "" : count(times),
      tip: `${tensor}, ${describe(part)}: ${counted(times, "DMA")}`,
    }));
    this.shown = { tensor, partOf, map: new CellMap(cells, axes) };
    this.mark(this.marked);

    const names = [...this.byTensor.keys()];
    const touched = `${count(touches.filter(Boolean).length)} of ${counted(total, noun)}`;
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
      ),
      this.shown.map.element,
      heatLegend("0", counted(most, "DMA")),
    );
    keepingFocus(this.element, () => fill(this.element, content));
  }
}
