// Tabs, of which the address names the open one.
import { address, watch } from "./address";
import { type Child, h } from "./dom";
import { live } from "./live";

/** How to build each view, by name. */
export type Views = Record<string, () => Child>;

export function tabs(views: Views): { list: HTMLElement; panel: HTMLElement } {
  const names = Object.keys(views);
  const opened = () =>
    address.derive(() => names.find((name) => name.toLowerCase() === address.get("view")) ?? names[0]!);
  const open = (name: string) => address.go({ view: name.toLowerCase() });

  const panel = h("main", { role: "tabpanel", class: "stack" });
  live(panel, () => {
    panel.setAttribute("aria-label", opened());
    panel.scrollTop = 0;
    return views[opened()]!();
  });

  const buttons = names.map((name, i) => {
    const tab = h("button", { role: "tab", on: { click: () => open(name) } }, name);
    tab.addEventListener("keydown", ({ key }) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
      if (step) open(names.at((i + step) % names.length)!);
    });
    watch(tab, () => {
      const isOpen = opened() === name;
      tab.setAttribute("aria-selected", String(isOpen));
      tab.tabIndex = isOpen ? 0 : -1;
      if (isOpen) tab.focus();
    });
    return tab;
  });
  return { list: h("div", { role: "tablist" }, buttons), panel };
}
