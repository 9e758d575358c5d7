// How the wheel, a drag, a click and hovering act on the tracks.
import type { Slice } from "../data/track";
import { hideTip, showTip } from "../ui/tooltip";
import { sliceTip, trackTip } from "./details";
import { type Layout, type Row, rulerHeight } from "./layout";
import { gutter, type Viewport, zoomStep } from "./viewport";

export interface Tracks {
  canvas: HTMLElement;
  scroller: HTMLElement;
  view: Viewport;
  layout: () => Layout;
  /** Called after `view` has changed. */
  moved: () => void;
  select: (slice: Slice | undefined) => void;
  /** Called for a click on a track's name. */
  open: (row: Row) => void;
}

/** Returns a function that gives the cycle under the pointer, while it is over the tracks. */
export function listenToPointer(tracks: Tracks): () => number | undefined {
  const { canvas, scroller, view, layout, moved } = tracks;
  const rowAt = (event: MouseEvent) => layout().rowAt(event.offsetY + scroller.scrollTop);
  const sliceAt = ({ offsetX, offsetY }: MouseEvent) =>
    offsetY < rulerHeight ? undefined : layout().sliceAt(view, offsetX, offsetY + scroller.scrollTop);
  let dragged = 0;
  let pointerX: number | undefined;

  canvas.addEventListener("wheel", (event) => {
    if (event.offsetX < gutter) return; // over the names, the wheel scrolls
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, along] = event.shiftKey ? [event.deltaX + event.deltaY, 0] : [event.deltaX, event.deltaY];
    view.pan((across * pixels * view.length) / view.width);
    view.zoom(zoomStep ** ((along * pixels) / 100), view.cycleAt(event.offsetX));
    hideTip();
    moved();
  });
  canvas.addEventListener("pointerdown", (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    pointerX = Math.max(event.offsetX, gutter);
    if (canvas.hasPointerCapture(event.pointerId)) {
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      view.pan((-event.movementX * view.length) / view.width);
      scroller.scrollTop -= event.movementY;
      hideTip();
      moved();
      return;
    }
    const [row, slice] = [rowAt(event), sliceAt(event)];
    const tip = event.offsetX < gutter ? row && trackTip(row) : slice && sliceTip(slice);
    if (tip) showTip(tip, event.clientX, event.clientY);
    else hideTip();
  });
  canvas.addEventListener("pointerleave", () => (pointerX = undefined));
  canvas.addEventListener("click", (event) => {
    if (dragged > 3) return;
    const row = rowAt(event);
    if (event.offsetX >= gutter) tracks.select(sliceAt(event));
    else if (row) tracks.open(row);
  });
  return () => (pointerX === undefined ? undefined : view.cycleAt(pointerX));
}
