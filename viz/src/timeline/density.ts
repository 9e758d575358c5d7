// Draws slices that are too many to tell apart. Each column of pixels is a stack of colours, each as high as the share
// of that column's time it covers. Nothing is sampled, so a rare stall still shows at its true weight.
import type { Span } from "../data/trace";
import type { Track } from "../data/track";
import { paint } from "../ui/colors";

/** By channel, then by column. The last channel holds what a search did not match. */
function coverage(track: Track, span: Span, columns: number, matches: Uint8Array | undefined): Float32Array {
  const { start, end, channel, weights } = track;
  const channels = track.channels.length;
  const covered = new Float32Array((channels + 1) * (columns + 1));
  const from = span.from;
  const scale = columns / (span.to - span.from);

  const add = (target: number, left: number, right: number, weight: number) => {
    const base = target * (columns + 1);
    const last = Math.floor(right);
    for (let column = Math.floor(left); column < last; left = ++column) {
      covered[base + column]! += (column + 1 - left) * weight;
    }
    covered[base + last]! += (right - left) * weight;
  };

  // Lanes overlap, and time that is already covered counts once.
  let reached = 0;
  const [firstSlice, endSlice] = track.between(span.from, span.to);
  for (let i = firstSlice; i < endSlice; i++) {
    let left = Math.max((start[i]! - from) * scale, 0);
    let right = Math.min((end[i]! - from) * scale, columns);
    if (right <= left) continue;
    if (matches?.[i]) {
      left = Math.floor(left);
      right = Math.ceil(right);
    } else {
      left = Math.max(left, reached);
      if (right <= left) continue;
      reached = right;
    }

    if (matches && !matches[i]) {
      add(channels, left, right, 1);
    } else if (weights) {
      for (let k = 0; k < channels; k++) {
        const weight = weights[i * channels + k]!;
        if (weight > 0) add(k, left, right, weight);
      }
    } else {
      add(channel[i]!, left, right, 1);
    }
  }
  return covered;
}

/** Slices that recur every few pixels would beat against the columns; a blur along time leaves their mean. */
function blur(covered: Float32Array, columns: number): void {
  for (let first = 0; first < covered.length; first += columns + 1) {
    const last = first + columns - 1;
    for (let pass = 0; pass < 3; pass++) {
      for (let i = first, before = covered[first]!; i <= last; i++) {
        const own = covered[i]!;
        covered[i] = (before + own + covered[Math.min(i + 1, last)]!) / 3;
        before = own;
      }
    }
  }
}

/** The mean of `tracks`, which have the same channels. `width` and `height` are in the device's pixels. */
export function densityImage(
  tracks: Track[],
  span: Span,
  width: number,
  height: number,
  matches?: Uint8Array,
): ImageData {
  const [track, ...others] = tracks as [Track, ...Track[]];
  const [first, end] = track.between(span.from, span.to);
  const covered = coverage(track, span, width, matches);
  for (const other of others) coverage(other, span, width, matches).forEach((share, i) => (covered[i]! += share));
  if (end - first > 2 * width && !matches) blur(covered, width);
  const colors = [...track.channels, "dimmed"].map((name) => paint(name).pixel);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(paint("surface").pixel);
  for (let column = 0; column < width; column++) {
    let stacked = 0;
    let row = 0;
    for (let k = 0; k < colors.length; k++) {
      stacked += covered[k * (width + 1) + column]! / tracks.length;
      const top = stacked < 1e-4 ? 0 : Math.max(1, Math.round(Math.min(stacked, 1) * height));
      for (; row < top; row++) pixels[(height - 1 - row) * width + column] = colors[k]!;
    }
  }
  return image;
}
