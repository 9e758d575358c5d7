// Charts are drawn by Observable Plot, to the width of their place.
import * as Plot from "@observablehq/plot";
import { h } from "./dom";

export function chart(options: (width: number) => Plot.PlotOptions): HTMLElement {
  const holder = h("div", { class: "chart" });
  let drawnWidth = 0;
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    holder.replaceChildren(Plot.plot({ width, style: { fontSize: "12px", fontFamily: "inherit" }, ...options(width) }));
  }).observe(holder);
  return holder;
}

/** For a mark's `render` option: hands each datum's shape to `decorate`. */
export function eachShape<Datum>(data: Datum[], decorate: (shape: SVGElement, datum: Datum) => void) {
  const render: Plot.RenderFunction = (index, scales, values, dimensions, context, next) => {
    const group = next?.(index, scales, values, dimensions, context) ?? null;
    [...(group?.children ?? [])].forEach((shape, i) => {
      decorate(shape as SVGElement, data[index[i]!]!);
    });
    return group;
  };
  return render;
}

/** Gives a shape a tooltip and, with `pick`, makes it a button. */
export function annotate(shape: SVGElement, tip: string, pick?: () => void): void {
  shape.dataset.tip = tip;
  shape.setAttribute("aria-label", tip);
  shape.setAttribute("role", pick ? "button" : "img");
  shape.setAttribute("tabindex", "0");
  if (!pick) return;
  shape.addEventListener("click", pick);
  shape.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") pick();
  });
}

/** A logarithmic axis whose ticks are round in `base`: 10, or 2 for bytes. It has at most `mostTicks`. */
export function logScale(
  low: number,
  high: number,
  base: 2 | 10,
  format: (value: number) => string,
  mostTicks = 8,
): Plot.ScaleOptions {
  const power = (value: number) => Math.floor(Math.log(value) / Math.log(base));
  const ticksAt = (steps: number[]) =>
    Array.from({ length: power(high) - power(low) + 1 }, (_, i) => steps.map((step) => step * base ** (power(low) + i)))
      .flat()
      .filter((tick) => tick >= low && tick <= high);
  const coarseToFine =
    base === 2
      ? [[1], [1, 1.5], [1, 1.25, 1.5, 1.75]]
      : [[1], [1, 2, 5], [1, 1.5, 2, 3, 4, 5, 7], [1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9]];
  const candidates = coarseToFine.map(ticksAt);
  const ticks = candidates.find(({ length }) => length >= 3) ?? candidates.at(-1)!;
  const thinned = ticks.filter((_, i) => i % Math.ceil(ticks.length / mostTicks) === 0);
  // With so small a constant this is a log scale, but one whose ticks Plot labels without exception.
  return { type: "symlog", constant: low / 1e6, domain: [low, high], ticks: thinned, tickFormat: format, grid: true };
}
