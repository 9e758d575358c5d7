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
