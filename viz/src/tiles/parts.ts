// Cuts a tensor into the parts that a map shows: the pages of a paged cache, or else blocks as large as its DMAs.
import { type Block, product, ravel, unravel } from "../data/blocks";
import { type MapAxis, wrapped } from "./cell_map";

const mostParts = 16384;
const mostUnwrapped = 64;

const sizeOn = (block: Block, axis: number) => block[axis]![1] - block[axis]![0] + 1;

/** A cache is [heads, pages, tokens, ...] or [pages, tokens, ...], and each DMA stays within one page. */
function pageAxis(tensor: string, shape: number[], blocks: Block[], pages: unknown): number | undefined {
  if (!/pages|cache/.test(tensor)) return undefined;
  const holdsPages = (axis: number) =>
    axis + 2 < shape.length &&
    shape[axis] === (pages ?? shape[axis]) &&
    blocks.every((each) => sizeOn(each, axis) === 1);
  return [1, 0].find(holdsPages);
}

/** Parts are numbered along the rows of the map. */
export class Parts {
  readonly noun: "page" | "block";
  /** Of a part, on each axis. */
  readonly sizes: number[];
  readonly total: number;
  private readonly counts: number[];

  /** `blocks` are those of the DMAs, and `pages` is the job's `num_pages`, if it has one. */
  constructor(
    tensor: string,
    private readonly shape: number[],
    blocks: Block[],
    pages: unknown,
  ) {
    const paged = pageAxis(tensor, shape, blocks, pages);
    const sizes = shape.map((size, axis) => {
      if (paged !== undefined) return axis === paged ? 1 : size;
      return blocks.reduce((most, block) => Math.max(most, sizeOn(block, axis)), 1);
    });
    const counts = () => shape.map((size, axis) => Math.ceil(size / sizes[axis]!));
    while (product(counts()) > mostParts) sizes[counts().indexOf(Math.max(...counts()))]! *= 2;
    [this.sizes, this.counts, this.total] = [sizes, counts(), product(counts())];
    this.noun = paged !== undefined && sizes[paged] === 1 ? "page" : "block";
  }

  /** The last axis that is cut runs across, and the others down, if that leaves the map in shape. */
  get axes(): { x: MapAxis; y: MapAxis } {
    const { counts, sizes, total, noun } = this;
    const cut = [...counts.keys()].filter((axis) => counts[axis]! > 1);
    const along = (axis: number) => ({ name: `axis ${String(axis)}`, extent: counts[axis]!, stride: sizes[axis]! });
    const last = cut.pop();
    if (last === undefined || noun === "page") return wrapped(noun, total);
    const x = along(last);
    if (cut.length === 0) return wrapped(x.name, x.extent, x.stride);
    if (Math.max(x.extent, total / x.extent) > mostUnwrapped) return wrapped(noun, total);
    return { x, y: cut.length === 1 ? along(cut[0]!) : { name: `axes ${cut.join(", ")}`, extent: total / x.extent } };
  }

  blockOf(part: number): Block {
    const { sizes, shape } = this;
    return unravel(part, this.counts).map((place, axis) => [
      place * sizes[axis]!,
      Math.min((place + 1) * sizes[axis]!, shape[axis]!) - 1,
    ]);
  }

  touchedBy(block: Block): number[] {
    const { sizes, counts } = this;
    const place = (index: number, axis: number) => Math.min(Math.floor(index / sizes[axis]!), counts[axis]! - 1);
    const corner = block.map(([first], axis) => place(first, axis));
    const spans = block.map(([, last], axis) => place(last, axis) - corner[axis]! + 1);
    const start = ravel(corner, counts);
    return Array.from({ length: product(spans) }, (_, i) => start + ravel(unravel(i, spans), counts));
  }
}
