// Tabs whose panels are built when first shown. The address's fragment names the open one.
import { fill, h } from "./dom";
import { notice } from "./widgets";

/** A file may be wrong in any field; whatever that breaks becomes a message. */
export function guarded(build: () => HTMLElement): HTMLElement {
  try {
    return build();
  } catch (error) {
    return notice("failure", `This cannot be shown: the file lacks a field or has a wrong one (${String(error)}).`);
  }
}

export class Tabs {
  readonly list = h("div", { role: "tablist" });
  readonly panels = h("main");
  private readonly entries = new Map<string, { tab: HTMLElement; panel: HTMLElement; build: () => HTMLElement }>();

  add(name: string, build: () => HTMLElement): this {
    const tab = h("button", { role: "tab", on: { click: () => this.show(name) } }, name);
    tab.addEventListener("keydown", ({ key }) => {
      const names = [...this.entries.keys()];
      const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
      if (step) this.show(names.at((names.indexOf(name) + step) % names.length)!).focus();
    });
    const panel = h("div", { role: "tabpanel", "aria-label": name, hidden: true });
    this.entries.set(name, { tab, panel, build });
    this.list.append(tab);
    this.panels.append(panel);
    return this;
  }

  /** Opens the tab that the address names, else the first. */
  start(): void {
    const names = [...this.entries.keys()];
    this.show(names.find((name) => location.hash === `#${name.toLowerCase()}`) ?? names[0]!);
  }

  /** Returns the tab's button. */
  show(name: string): HTMLElement {
    for (const [each, { tab, panel }] of this.entries) {
      tab.setAttribute("aria-selected", String(each === name));
      tab.tabIndex = each === name ? 0 : -1;
      panel.hidden = each !== name;
    }
    const { tab, panel, build } = this.entries.get(name)!;
    if (!panel.hasChildNodes()) fill(panel, guarded(build));
    // A notebook shows the page in a frame, which has no address to change.
    if (location.protocol !== "about:") history.replaceState(null, "", `#${name.toLowerCase()}`);
    return tab;
  }
}
