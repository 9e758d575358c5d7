// The part of a tensor that a DMA touched, in the shape that the tensor was declared in.
import type { IndexRange } from "./report";
import type { EventArgs } from "./trace_format";

/** A range on each axis. */
export type Block = IndexRange[];

export const product = (sizes: number[]) => sizes.reduce((a, b) => a * b, 1);

/** The index on each axis of the element at `position`, where the last axis varies fastest. */
export function unravel(position: number, shape: number[]): number[] {
  return shape.map((size, axis) => Math.floor(position / product(shape.slice(axis + 1))) % size);
}

export function ravel(index: number[], shape: number[]): number {
  return index.reduce((position, each, axis) => position * shape[axis]! + each, 0);
}

/** "[3, 0:16, 0:128]" */
export function blockText(block: Block): string {
  return `[${block.map(([first, last]) => (first === last ? first : [first, last + 1].join(":"))).join(", ")}]`;
}

function parseBlock(text: string): Block {
  return (text.match(/\d+(:\d+)?/g) ?? []).map((range) => {
    const [first = 0, end = first + 1] = range.split(":").map(Number);
    return [first, end - 1];
  });
}

/** The least block of the shape `to` that holds every element from the first to the last of `block`. */
function enclosing(block: Block, from: number[], to: number[]): Block {
  const corner = (end: 0 | 1) => block.map((range) => range[end]);
  const [first, last] = [unravel(ravel(corner(0), from), to), unravel(ravel(corner(1), from), to)];
  const parting = first.findIndex((index, axis) => index !== last[axis]);
  return to.map((size, axis) => (parting >= 0 && axis > parting ? [0, size - 1] : [first[axis]!, last[axis]!]));
}

/** A reshape splits or merges neighbouring axes. Each such run of axes is converted apart from the others. */
function reshaped(block: Block, from: number[], to: number[]): Block {
  for (let i = 1; i < from.length; i++) {
    const j = to.findIndex((_, axis) => axis > 0 && product(to.slice(0, axis)) === product(from.slice(0, i)));
    if (j < 0) continue;
    const head = enclosing(block.slice(0, i), from.slice(0, i), to.slice(0, j));
    return [...head, ...reshaped(block.slice(i), from.slice(i), to.slice(j))];
  }
  return enclosing(block, from, to);
}

/** For a trace that does not record a reshape: the usual one merges the leading axes, or adds axes of size 1. */
function likelyShape(rank: number, declared: number[]): number[] {
  const merged = declared.length - rank + 1;
  if (merged < 1) return [...declared, ...new Array<number>(1 - merged).fill(1)];
  return [product(declared.slice(0, merged)), ...declared.slice(merged)];
}

export function blockOf({ block = "", shape }: EventArgs, declared: number[]): Block {
  const seen = parseBlock(block);
  if (!shape && seen.length === declared.length) return seen;
  return reshaped(seen, shape ?? likelyShape(seen.length, declared), declared);
}

/** `ranges` has a list for each axis. */
export function meets(block: Block, ranges: IndexRange[][]): boolean {
  return block.every(([first, last], axis) => ranges[axis]?.some(([from, to]) => from <= last && to >= first));
}
