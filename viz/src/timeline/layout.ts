// Stacks the tracks from top to bottom, and finds what lies under a point.
import type { Slice, Track } from "../data/track";
import type { Viewport } from "./viewport";

export const rulerHeight = 26;
const [headingHeight, fullLane, trackGap] = [24, 16, 7];
const [counterHeight, causesHeight, foldedHeight] = [28, 44, 7 * fullLane];

export interface Row {
  track: Track;
  /** From the top of all rows, which may be scrolled out of view. */
  top: number;
  height: number;
  laneHeight: number;
  /** The name of the core or chip, above its first track. */
  heading: string | undefined;
}

/** Whether the track's lanes are squeezed unless it is unfolded. */
export function folds(track: Track): boolean {
  return track.lanes * fullLane > foldedHeight;
}

function heightOf(track: Track, isUnfolded: boolean): number {
  if (track.weights) return track.isCounter ? counterHeight : causesHeight;
  return folds(track) && !isUnfolded ? foldedHeight : track.lanes * fullLane;
}

export class Layout {
  readonly rows: Row[] = [];
  readonly height: number = rulerHeight;

  constructor(
    tracks: Track[],
    readonly unfolded: ReadonlySet<Track>,
  ) {
    for (const track of tracks) {
      const { process } = track.name;
      const heading = process === this.rows.at(-1)?.track.name.process ? undefined : process;
      const top = this.height + (heading === undefined ? 0 : headingHeight);
      const height = heightOf(track, unfolded.has(track));
      this.rows.push({ track, top, height, laneHeight: height / track.lanes, heading });
      this.height = top + height + trackGap;
    }
  }

  rowAt(y: number): Row | undefined {
    return this.rows.find(({ top, height }) => y >= top && y < top + height);
  }

  rowOf(track: Track): Row {
    return this.rows.find((row) => row.track === track)!;
  }

  /** The top of the slice's lane. */
  topOf({ track, index }: Slice): number {
    const { top, laneHeight } = this.rowOf(track);
    return top + track.lane[index]! * laneHeight;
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
