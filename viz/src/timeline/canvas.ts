// A canvas that follows its size on the page, the screen's resolution and the theme.
import { h } from "../ui/dom";

export class Canvas {
  readonly element = h("canvas");
  readonly context = this.element.getContext("2d", { alpha: false })!;
  /** In CSS pixels. */
  width = 0;
  height = 0;
  private isPending = false;

  constructor(private readonly draw: () => void) {
    new ResizeObserver(() => this.drawNow()).observe(this.element);
    this.element.addEventListener("themechange", () => this.redraw());
  }

  /** Draws once in the next frame, however often it is called. */
  redraw(): void {
    if (this.isPending) return;
    this.isPending = true;
    requestAnimationFrame(() => {
      this.isPending = false;
      this.drawNow();
    });
  }

  /** `make` takes a size in the device's pixels. */
  putImage(x: number, y: number, width: number, height: number, make: (w: number, h: number) => ImageData): void {
    const pixels = (length: number) => Math.round(length * devicePixelRatio);
    this.context.putImageData(make(Math.max(pixels(width), 1), Math.max(pixels(height), 1)), pixels(x), pixels(y));
  }

  private drawNow(): void {
    const { element, context } = this;
    [this.width, this.height] = [element.clientWidth, element.clientHeight];
    if (this.width === 0) return;
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (element.width !== width || element.height !== height) {
      Object.assign(element, { width, height });
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = `11px ${getComputedStyle(element).fontFamily}`;
      context.textBaseline = "middle";
    }
    this.draw();
  }
}
