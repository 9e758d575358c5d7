// The cycles in view, and where they fall across the canvas.
import type { Span } from "../data/trace";

/** Tracks' names take this much of the canvas, on the left. */
export const gutter = 136;
const fewestCycles = 8;

export class Viewport implements Span {
  from: number;
  to: number;
  /** Of the tracks, in CSS pixels. */
  width = 1;

  constructor(readonly whole: Span) {
    this.from = whole.from;
    this.to = whole.to;
  }

  get length(): number {
    return this.to - this.from;
  }

  x(cycle: number): number {
    return gutter + ((cycle - this.from) * this.width) / this.length;
  }

  cycleAt(x: number): number {
    return this.from + ((x - gutter) * this.length) / this.width;
  }

  show(from: number, to: number): void {
    const length = this.allowed(to - from);
    this.from = Math.max(this.whole.from, Math.min((from + to - length) / 2, this.whole.to - length));
    this.to = this.from + length;
  }

  pan(cycles: number): void {
    this.show(this.from + cycles, this.to + cycles);
  }

  /** Keeps `anchor` in its place. A factor below 1 zooms in. */
  zoom(factor: number, anchor: number): void {
    const length = this.allowed(this.length * factor);
    const from = anchor - ((anchor - this.from) * length) / this.length;
    this.show(from, from + length);
  }

  private allowed(length: number): number {
    return Math.min(Math.max(length, fewestCycles), this.whole.to - this.whole.from);
  }
}
