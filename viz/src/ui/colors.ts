// The colours are defined in styles/theme.css. A unit has the same one in every view.
import { h } from "./dom";

export function color(name: string): string {
  return `var(--${name}, var(--muted))`;
}

/** Tells apart things that have no colour of their own, such as buffers. */
export function seriesColor(index: number): string {
  const names = ["mxu", "dma_issue", "vpu", "eup", "vmem", "xlu", "write", "scalar"];
  return color(names[index % names.length]!);
}

/** From 0, the faintest, to 1. */
export function heatColor(share: number): string {
  return `color-mix(in oklab, var(--heat-high) ${(100 * share).toFixed(1)}%, var(--heat-low))`;
}

export interface Paint {
  css: string;
  /** As ImageData holds it. */
  pixel: number;
}

const resolved = new Map<string, Paint>();

/** A colour for a canvas, which knows no CSS variables. */
export function paint(name: string): Paint {
  let result = resolved.get(name);
  if (!result) {
    const probe = document.body.appendChild(h("i", { style: { color: color(name) } }));
    const css = getComputedStyle(probe).color;
    probe.remove();
    const [red = 0, green = 0, blue = 0] = css.match(/\d+/g)?.map(Number) ?? [];
    result = { css, pixel: new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0]! };
    resolved.set(name, result);
  }
  return result;
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", announceTheme);

function announceTheme(): void {
  resolved.clear();
  for (const canvas of document.querySelectorAll("canvas")) canvas.dispatchEvent(new Event("themechange"));
}

/** A sandboxed frame has no storage, and the theme then lasts as long as the page. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

const themeKey = "tpusim.theme";

export function restoreTheme(): void {
  withStorage((storage) => (document.documentElement.style.colorScheme = storage.getItem(themeKey) ?? ""));
}

export function switchTheme(): void {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : systemIsDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(themeKey, style.colorScheme));
  announceTheme();
}
