// One tooltip for the page. Any element with `data-tip` shows it, on hover or focus.
import { h } from "./dom";

const tooltip = h("div", { id: "tooltip", role: "tooltip", hidden: true });

export function showTip(text: string, x: number, y: number): void {
  tooltip.textContent = text;
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(8, Math.min(x + 12, innerWidth - width - 8));
  const top = y + 18 + height < innerHeight ? y + 18 : y - height - 12;
  tooltip.style.translate = `${String(left)}px ${String(top)}px`;
}

export function hideTip(): void {
  tooltip.hidden = true;
}

function ownerOf(event: Event): HTMLElement | SVGElement | null {
  return event.target instanceof Element ? event.target.closest<HTMLElement>("[data-tip]") : null;
}

export function installTooltip(): void {
  document.body.append(tooltip);
  document.addEventListener("pointerover", (event) => {
    const text = ownerOf(event)?.dataset.tip;
    if (text) showTip(text, event.clientX, event.clientY);
    else hideTip();
  });
  document.addEventListener("focusin", (event) => {
    const owner = ownerOf(event);
    if (!owner?.matches(":focus-visible")) return;
    const { left, bottom } = owner.getBoundingClientRect();
    owner.setAttribute("aria-describedby", tooltip.id);
    showTip(owner.dataset.tip ?? "", left - 12, bottom - 12);
  });
  document.addEventListener("focusout", hideTip);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideTip();
  });
}
