// The strip above the timeline: the causes of the chosen stage or the whole record, with the part in view framed. Dragging chooses a part.
import type { Track } from "../data/track";
import { paint } from "../ui/colors";
import { Canvas } from "./canvas";
import { densityImage } from "./density";
import type { Viewport } from "./viewport";

/** More cores than this are drawn as their mean. */
const mostBands = 2;

export class Overview {
  readonly canvas = new Canvas(() => this.draw());
  private cache: { key: string; images: ImageData[] } = { key: "", images: [] };

  constructor(
    private readonly cores: Track[],
    private readonly view: Viewport,
    moved: () => void,
  ) {
    const { element } = this.canvas;
    element.className = "overview";
    element.setAttribute("aria-label", "Overview");
    const whose = cores.length > mostBands ? ", as a mean of the cores" : "";
    element.dataset.tip = `The causes of the recorded cycles${whose}. Drag to choose a part, or click to move there.`;

    let pressedAt = 0;
    const isDrag = (event: PointerEvent) => Math.abs(event.offsetX - pressedAt) > 3;
    element.addEventListener("pointerdown", (event) => {
      pressedAt = event.offsetX;
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (!element.hasPointerCapture(event.pointerId) || !isDrag(event)) return;
      const ends = [this.cycleAt(pressedAt), this.cycleAt(event.offsetX)];
      view.show(Math.min(...ends), Math.max(...ends));
      moved();
    });
    element.addEventListener("pointerup", (event) => {
      if (!isDrag(event)) view.pan(this.cycleAt(event.offsetX) - (view.from + view.to) / 2);
      moved();
    });
  }

  private cycleAt(x: number): number {
    const { from, to } = this.view.whole;
    return from + (to - from) * Math.max(0, Math.min(x / this.canvas.width, 1));
  }

  private draw(): void {
    const { canvas, view, cores } = this;
    const { context, width, height } = canvas;
    const key = [canvas.element.width, paint("surface").css].join();
    if (this.cache.key !== key) this.cache = { key, images: [] };
    const bands = cores.length > mostBands ? [cores] : cores.map((track) => [track]);
    bands.forEach((tracks, i) => {
      canvas.putImage(0, (i * height) / bands.length, width, height / bands.length, (w, h) => {
        return (this.cache.images[i] ??= densityImage(tracks, view.whole, w, h));
      });
    });

    const x = (cycle: number) => (width * (cycle - view.whole.from)) / (view.whole.to - view.whole.from);
    const [left, right] = [x(view.from), x(view.to)];
    context.globalAlpha = 0.6;
    context.fillStyle = paint("surface").css;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.globalAlpha = 1;
    context.strokeStyle = paint("text").css;
    context.lineWidth = 2;
    context.strokeRect(left + 1, 1, Math.max(right - left - 2, 1), height - 2);
  }
}
