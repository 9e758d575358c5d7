// Elements whose content follows the address.
import { watch } from "./address";
import { type Child, fill } from "./dom";
import { notice } from "./widgets";

/** A file may be wrong in any field; whatever that breaks becomes a message. */
function guarded(build: () => Child): Child {
  try {
    return build();
  } catch (error) {
    return notice("failure", `This cannot be shown: the file lacks a field or has a wrong one (${String(error)}).`);
  }
}

/** Fills `element` anew whenever what `build` read of the address changes. The focus stays on the same control. */
export function live(element: HTMLElement, build: () => Child): HTMLElement {
  watch(element, () => {
    const label = element.contains(document.activeElement) && document.activeElement?.getAttribute("aria-label");
    fill(element, guarded(build));
    if (label) element.querySelector<HTMLElement>(`[aria-label="${CSS.escape(label)}"]`)?.focus();
  });
  return element;
}
