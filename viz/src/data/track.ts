// One row of the timeline, held in columns so that half a million slices can be walked in a frame.
import { causes } from "./report";
import type { TraceEvent } from "./trace_format";

export interface TrackName {
  process: string;
  title: string;
  kind: string;
  chip: number;
  /** Undefined for a track of the whole chip. */
  core: number | undefined;
  /** Of a link: the chip that it leads to. */
  target: number | undefined;
}

/** A trace writes one cycle as one nanosecond, and counts in microseconds. */
const toCycles = (microseconds: number): number => Math.round(microseconds * 1000);

export class Track {
  readonly start: Float64Array;
  readonly end: Float64Array;
  readonly lane: Uint32Array;
  /** Names the colours. A slice either has one `channel`, or `weights` for all of them. */
  readonly channels: string[] = [];
  readonly channel: Uint8Array;
  weights?: Float32Array;
  lanes = 1;
  /** Of a counter: the value that fills the track's height. */
  peak = 0;
  /** The latest end so far, which unlike `end` is sorted. */
  private readonly reach: Float64Array;

  private constructor(
    readonly name: TrackName,
    readonly events: TraceEvent[],
  ) {
    events.sort((a, b) => a.ts - b.ts);
    this.start = new Float64Array(events.length);
    this.end = new Float64Array(events.length);
    this.reach = new Float64Array(events.length);
    this.lane = new Uint32Array(events.length);
    this.channel = new Uint8Array(events.length);
  }

  static ofSlices(name: TrackName, events: TraceEvent[], laneOfThread: Map<number, number>): Track {
    const track = new Track(name, events);
    events.forEach((event, i) => {
      const start = toCycles(event.ts);
      const lane = laneOfThread.get(event.tid) ?? 0;
      const known = track.channels.indexOf(event.cat);
      track.place(i, start, start + toCycles(event.dur));
      track.lane[i] = lane;
      track.lanes = Math.max(track.lanes, lane + 1);
      track.channel[i] = known < 0 ? track.channels.push(event.cat) - 1 : known;
    });
    if (name.kind === "causes") {
      track.weigh(
        [...causes, "stuck"],
        (i) => events[i]!.args.causes ?? { [events[i]!.cat]: toCycles(events[i]!.dur) },
        (i) => track.end[i]! - track.start[i]!,
      );
    }
    return track;
  }

  /** Each sample becomes a slice that lasts until the next. */
  static ofCounter(name: TrackName, events: TraceEvent[], lastCycle: number): Track {
    const track = new Track(name, events);
    const values = (i: number) => events[i]!.args as Record<string, number>;
    const keys = Object.keys(values(0));
    events.forEach((event, i) => {
      const next = events[i + 1];
      const total = keys.reduce((sum, key) => sum + values(i)[key]!, 0);
      track.place(i, toCycles(event.ts), next ? toCycles(next.ts) : lastCycle);
      track.peak = Math.max(track.peak, total);
    });
    track.weigh(keys, values, () => track.peak || 1);
    return track;
  }

  get isCounter(): boolean {
    return this.name.kind === "counter";
  }

  /** The slices that overlap these cycles are among those from the first index up to the second. */
  between(from: number, to: number): [number, number] {
    return [firstWhere(this.reach, (end) => end > from), firstWhere(this.start, (start) => start >= to)];
  }

  /** The slices that start in these cycles. */
  startingIn(from: number, to: number): Slice[] {
    const first = firstWhere(this.start, (start) => start >= from);
    const length = firstWhere(this.start, (start) => start >= to) - first;
    return Array.from({ length }, (_, i) => this.slice(first + i));
  }

  slice(index: number): Slice {
    return { track: this, index, event: this.events[index]!, start: this.start[index]!, end: this.end[index]! };
  }

  private place(index: number, start: number, end: number): void {
    this.start[index] = start;
    this.end[index] = end;
    this.reach[index] = index === 0 ? end : Math.max(end, this.reach[index - 1]!);
  }

  /** A slice's weights are its `amounts` as shares of its `whole`. */
  private weigh(
    keys: readonly string[],
    amounts: (i: number) => Partial<Record<string, number>>,
    whole: (i: number) => number,
  ): void {
    this.channels.splice(0, Infinity, ...keys);
    this.weights = new Float32Array(this.events.length * keys.length);
    for (let i = 0; i < this.events.length; i++) {
      const own = amounts(i);
      for (const key in own) this.weights[i * keys.length + keys.indexOf(key)] = own[key]! / whole(i);
    }
  }
}

export interface Slice {
  track: Track;
  index: number;
  event: TraceEvent;
  start: number;
  end: number;
}

function firstWhere(sorted: Float64Array, holds: (value: number) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(sorted[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}
