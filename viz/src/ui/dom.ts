// Builds elements. Text only ever becomes text nodes and attribute values, so nothing in a file is read as markup.

export type Child = Node | string | false | null | undefined | Child[];

type Handlers = { [Name in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Name]) => void };

interface Props {
  /** Shown on hover and on focus. */
  tip?: string | undefined;
  on?: Handlers;
  style?: Record<string, string>;
  [attribute: string]: string | number | boolean | undefined | Handlers | Record<string, string>;
}

function build<E extends HTMLElement | SVGElement>(element: E, props: Props, children: Child[]): E {
  const { tip, on = {}, style = {}, ...attributes } = props;
  if (tip !== undefined) element.dataset.tip = tip;
  for (const [name, handler] of Object.entries(on)) element.addEventListener(name, handler as EventListener);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, "");
    else if (typeof value === "string" || typeof value === "number") element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(child);
}

export function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, props: Props = {}, ...children: Child[]) {
  return build(document.createElement(tag), props, children);
}

export function svg(tag: keyof SVGElementTagNameMap, props: Props = {}, ...children: Child[]): SVGElement {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren();
  append(parent, children);
}
