// Draws one frame of the timeline.
import type { Slice, Track } from "../data/track";
import { paint } from "../ui/colors";
import { count, duration } from "../ui/format";
import type { Canvas } from "./canvas";
import { densityImage } from "./density";
import { folds, type Layout, type Row, rulerHeight } from "./layout";
import { gutter, type Viewport } from "./viewport";

export interface Scene {
  view: Viewport;
  layout: Layout;
  scrollTop: number;
  clockGhz: number;
  /** For each track, which slices a search matched. */
  matches: Map<Track, Uint8Array> | undefined;
  selected: Slice | undefined;
  /** The DMA that ended the selected wait, or the reverse. */
  partner: Slice | undefined;
}

/** With less room than this for each slice, a track is drawn as a density. */
const pixelsPerSlice = 1.5;
const characterWidth = 6.4;

export function paintTimeline(canvas: Canvas, scene: Scene): void {
  const { context } = canvas;
  const rows = scene.layout.rows
    .map((row) => ({ ...row, top: row.top - scene.scrollTop }))
    .filter(({ top, height }) => top + height > rulerHeight && top < canvas.height + rulerHeight);

  context.fillStyle = paint("surface").css;
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const row of rows) paintTrack(canvas, scene, row);
  paintSelection(context, scene);
  context.fillStyle = paint("surface").css;
  context.fillRect(0, 0, gutter, canvas.height);
  for (const row of rows) paintName(canvas, scene, row);
  paintRuler(canvas, scene);
}

function paintTrack(canvas: Canvas, { view, matches }: Scene, { track, top, height, laneHeight }: Row): void {
  const { context } = canvas;
  const matched = matches?.get(track);
  const [first, end] = track.between(view.from, view.to);
  const isDense = (end - first) * pixelsPerSlice > view.width;
  if (isDense || track.weights) {
    // An unfolded track may be far taller than the canvas.
    const shown = Math.min(height, canvas.height);
    canvas.putImage(gutter, top + height - shown, view.width, shown, (w, h) =>
      densityImage([track], view, w, h, matched),
    );
  }
  if (isDense || track.isCounter) return;

  const fills = track.channels.map((name) => paint(name).css);
  const [dimmed, surface] = [paint("dimmed").css, paint("surface").css];
  const sliceHeight = laneHeight >= 4 ? laneHeight - 1 : Math.max(laneHeight, 1);
  for (let i = first; i < end; i++) {
    if (track.end[i]! <= view.from) continue;
    const left = Math.round(Math.max(view.x(track.start[i]!), gutter));
    const width = Math.max(Math.round(Math.min(view.x(track.end[i]!), canvas.width)) - left, 1);
    const y = Math.round(top + track.lane[i]! * laneHeight);
    const isDimmed = matched !== undefined && !matched[i];
    if (!track.weights) {
      context.fillStyle = isDimmed ? dimmed : fills[track.channel[i]!]!;
      context.fillRect(left, y, width > 3 ? width - 1 : width, Math.round(sliceHeight));
    } else if (width > 6) {
      context.fillStyle = surface;
      context.fillRect(left + width - 1, y, 1, height);
    }

    const { name, args } = track.events[i]!;
    const room = Math.floor((width - 6) / characterWidth);
    if (room >= Math.min(name.length, 5) && laneHeight >= 11 && !args.causes) {
      context.fillStyle = paint(isDimmed ? "muted" : "ink").css;
      context.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, left + 4, y + sliceHeight / 2 + 0.5);
    }
  }
}

function paintSelection(context: CanvasRenderingContext2D, scene: Scene): void {
  const { view, layout, scrollTop, selected, partner } = scene;
  const clamped = (cycle: number) => Math.max(0, Math.min(view.x(cycle), gutter + view.width + 8));
  const boxes = [selected, partner].flatMap((slice) => {
    const lane = slice && layout.laneOf(slice);
    if (!lane) return [];
    return {
      left: clamped(slice.start),
      right: clamped(slice.end),
      top: lane.top - scrollTop,
      laneHeight: lane.height,
    };
  });
  context.strokeStyle = paint("text").css;
  context.lineWidth = 2;
  for (const { left, right, top, laneHeight } of boxes) {
    context.strokeRect(left, top, Math.max(right - left - 1, 1), Math.max(laneHeight - 1, 1));
  }
  if (boxes.length < 2) return;
  context.lineWidth = 1;
  context.beginPath();
  for (const { right, top, laneHeight } of boxes) context.lineTo(right - 1, top + laneHeight / 2);
  context.stroke();
}

function paintName({ context, width }: Canvas, { layout }: Scene, { track, title, top, height, heading }: Row): void {
  if (heading !== undefined) {
    context.fillStyle = paint("background").css;
    context.fillRect(0, top - 24, width, 20);
    context.fillStyle = paint("text").css;
    context.fillText(heading, 8, top - 14);
  }
  const y = Math.min(Math.max(top, rulerHeight) + 9, top + height - 8);
  context.fillStyle = paint("text").css;
  context.fillText(title, 22, y, gutter - 26);
  context.fillStyle = paint("muted").css;
  if (folds(track)) context.fillText(layout.unfolded.has(track) ? "▾" : "▸", 9, y);
  if (track.isCounter) context.fillText(`0 to ${count(track.peak)}`, 22, y + 13);
  context.fillStyle = paint("line").css;
  context.fillRect(0, top + height + 3, width, 1);
}

/** The least of 1, 2 and 5 times a power of ten that is at least `cycles`. */
function tickStep(cycles: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(cycles, 1)));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= cycles)!;
}

function paintRuler({ context, width }: Canvas, { view, clockGhz }: Scene): void {
  context.fillStyle = paint("surface").css;
  context.fillRect(0, 0, width, rulerHeight);
  context.fillStyle = paint("muted").css;
  context.fillText(`Cycles (${duration(view.length / clockGhz / 1000)})`, 8, rulerHeight / 2, gutter - 12);
  const step = tickStep((view.length * 100) / view.width);
  for (let cycle = Math.ceil(view.from / step) * step; cycle < view.to; cycle += step) {
    const x = Math.round(view.x(cycle));
    context.fillRect(x, 6, 1, rulerHeight - 6);
    const label = count(Math.abs(cycle));
    if (x + 5 + characterWidth * label.length < width) context.fillText(label, x + 5, rulerHeight / 2);
  }
}
