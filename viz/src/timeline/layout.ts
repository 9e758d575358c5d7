// Stacks the tracks from top to bottom, and finds what lies under a point.
import type { Slice, Track } from "../data/track";
import type { Entry } from "./rows";
import type { Viewport } from "./viewport";

export const rulerHeight = 26;
const [headingHeight, fullLane, trackGap] = [24, 16, 7];
const [counterHeight, causesHeight, foldedHeight] = [28, 44, 7 * fullLane];

export interface Row extends Entry {
  /** From the top of all rows, which may be scrolled out of view. */
  top: number;
  height: number;
  laneHeight: number;
  /** Of its section, above the first track in that. */
  heading: string | undefined;
}

/** Whether the track's lanes are squeezed unless it is unfolded. */
export function folds(track: Track): boolean {
  return track.lanes * fullLane > foldedHeight;
}

function heightOf({ track, isBrief }: Entry, isUnfolded: boolean): number {
  if (track.weights && !isBrief) return track.isCounter ? counterHeight : causesHeight;
  return folds(track) && !isUnfolded ? foldedHeight : track.lanes * fullLane;
}

export class Layout {
  readonly rows: Row[] = [];
  readonly height: number = rulerHeight;

  constructor(
    entries: Entry[],
    readonly unfolded: ReadonlySet<Track>,
  ) {
    for (const entry of entries) {
      const { track, section } = entry;
      const heading = section === this.rows.at(-1)?.section ? undefined : section;
      const top = this.height + (heading === undefined ? 0 : headingHeight);
      const height = heightOf(entry, unfolded.has(track));
      this.rows.push({ ...entry, top, height, laneHeight: height / track.lanes, heading });
      this.height = top + height + trackGap;
    }
  }

  rowAt(y: number): Row | undefined {
    return this.rows.find(({ top, height }) => y >= top && y < top + height);
  }

  has(track: Track): boolean {
    return this.rows.some((row) => row.track === track);
  }

  /** Undefined if the slice's track is not shown. */
  laneOf({ track, index }: Slice): { top: number; height: number } | undefined {
    const row = this.rows.find((each) => each.track === track);
    return row && { top: row.top + track.lane[index]! * row.laneHeight, height: row.laneHeight };
  }

  /** A slice too thin to hit exactly counts within two pixels. */
  sliceAt(view: Viewport, x: number, y: number): Slice | undefined {
    const row = this.rowAt(y);
    if (!row) return undefined;
    const { track } = row;
    const lane = Math.floor((y - row.top) / row.laneHeight);
    const cycle = view.cycleAt(x);
    let reach = view.cycleAt(x + 2) - cycle;
    let nearest: number | undefined;
    const [first, end] = track.between(cycle - reach, cycle + reach);
    for (let i = first; i < end; i++) {
      const distance = Math.max(track.start[i]! - cycle, cycle - track.end[i]!, 0);
      if (track.lane[i] === lane && distance <= reach) [nearest, reach] = [i, distance];
    }
    return nearest === undefined ? undefined : track.slice(nearest);
  }
}
