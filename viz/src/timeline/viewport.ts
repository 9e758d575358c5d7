// The cycles in view, and where they fall across the canvas.
import type { Span } from "../data/trace";
import type { Slice } from "../data/track";

/** Tracks' names take this much of the canvas, on the left. */
export const gutter = 136;
export const zoomStep = 1.4;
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

  /** As the address holds it: "100:200". */
  get text(): string {
    return [this.from, this.to].map(Math.round).join(":");
  }

  /** Goes back to a `text`. If that is none, it shows everything and returns false. */
  restore(text: string | undefined): boolean {
    const span = /^(\d+):(\d+)$/.exec(text ?? "");
    if (!span) this.show(this.whole.from, this.whole.to);
    else if (text !== this.text) this.show(Number(span[1]), Number(span[2]));
    return span !== null;
  }

  /** Moves and zooms as little as it takes to see the slice. */
  reveal({ start, end }: Slice): void {
    const [length, middle] = [end - start, (start + end) / 2];
    if (!Number.isFinite(length)) return; // a counter's last value, after a fault
    if (length > this.length || length < this.length / 300) this.show(middle - 4 * length, middle + 4 * length);
    else if (start < this.from || end > this.to) this.pan(middle - (this.from + this.to) / 2);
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
