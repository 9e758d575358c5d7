// The page's frame. It shows the document that was written into it, and any file that is dropped or opened later.
import { classify, type Document, type Side } from "./data/document";
import { BadFile, fromBase64, readJson } from "./data/file";
import { pageOf } from "./pages";
import { address, refresh } from "./ui/address";
import { restoreTheme, switchTheme } from "./ui/colors";
import { type Child, fill, h } from "./ui/dom";
import { live } from "./ui/live";
import { tabs } from "./ui/tabs";
import { installTooltip } from "./ui/tooltip";
import { button, notice } from "./ui/widgets";

interface Input {
  name: string;
  content: () => Blob;
}

interface Loaded {
  name: string;
  document: Document;
}

const messages = h("div", { class: "messages" });
/** The document that was written into the page, and the latest that was opened. The address names the second. */
let own: Loaded | undefined;
let opened: Loaded | undefined;

async function load({ name, content }: Input): Promise<Loaded> {
  try {
    return { name, document: classify(await readJson(content())) };
  } catch (error) {
    throw new Error(`${name} ${error instanceof BadFile ? error.message : `cannot be read (${String(error)}).`}`);
  }
}

/** If `action` fails, the page says why, and keeps what it had. */
async function whileLoading(action: () => Promise<void>): Promise<void> {
  fill(messages, notice("note", "Loading…"));
  try {
    await action();
    fill(messages);
  } catch (error) {
    fill(messages, notice("failure", error instanceof Error ? error.message : String(error)));
  }
}

function sideOf({ name, document }: Loaded): Side {
  if (document.kind === "run" && document.report) return { name, report: document.report };
  throw new Error(`${name} holds no single run's report, so it cannot be compared.`);
}

/** One file is shown, and two are compared. A file that the address already names keeps its view. */
async function open(files: File[], baseline?: Loaded): Promise<void> {
  if (files.length > 2) throw new Error("Open one file, or two to compare them.");
  const loaded = await Promise.all(files.map((file) => load({ name: file.name, content: () => file })));
  const [a, b] = [...(baseline ? [baseline] : []), ...loaded] as [Loaded, Loaded?];
  opened = b ? { name: `${a.name} and ${b.name}`, document: { kind: "comparison", sides: [sideOf(a), sideOf(b)] } } : a;
  if (address.get("file") === opened.name) refresh();
  else address.go({ file: opened.name }, ["view"]);
}

function openFiles(list: FileList | null | undefined, baseline?: Loaded): void {
  const files = [...(list ?? [])];
  if (files.length > 0) void whileLoading(() => open(files, baseline));
}

function fileButton(label: string, tip: string, baseline?: Loaded): HTMLElement {
  const picker = h("input", { type: "file", multiple: !baseline });
  picker.addEventListener("change", () => {
    openFiles(picker.files, baseline);
    picker.value = "";
  });
  return button(label, () => picker.click(), tip);
}

function header(title: string, tabList?: HTMLElement, loaded?: Loaded): HTMLElement {
  const isRun = loaded?.document.kind === "run" && loaded.document.report !== undefined;
  document.title = title ? `${title} · tpusim` : "tpusim";
  return h(
    "header",
    {},
    h("b", { class: "brand" }, "tpusim"),
    h("h1", {}, title),
    tabList,
    h(
      "div",
      { class: "actions" },
      fileButton("Open…", "Open a report, trace, sweep or page, or drop one here. Two runs are compared."),
      isRun && fileButton("Compare with…", "Set another report, trace or page beside this run.", loaded),
      button("Theme", switchTheme, "Switch between light and dark."),
    ),
  );
}

function absentFile(file: string): HTMLElement {
  const back = button("Show this page's own data", () => address.go({}, []));
  const text = `This address is of a view of ${file}, which is not part of the page. Open it to see that view.`;
  return h("div", { class: "messages" }, notice("note", h("span", { class: "links" }, back), text));
}

function frame(): Child {
  const file = address.get("file");
  const shown = address.derive(() => (file === undefined ? own : opened?.name === file ? opened : undefined));
  if (!shown) return [header(""), messages, file !== undefined && absentFile(file)];
  const { title, views } = pageOf(shown.document);
  const { list, panel } = tabs(views);
  return [header(title, list, shown), messages, panel];
}

document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  openFiles(event.dataTransfer?.files);
});

restoreTheme();
document.addEventListener("DOMContentLoaded", () => {
  const embedded = document.getElementById("document");
  const text = embedded?.textContent ?? "";
  embedded?.remove();
  document.getElementById("loading")?.replaceWith(live(h("div", { class: "frame" }), frame));
  installTooltip();
  void whileLoading(async () => {
    own = await load({ name: "This page's data", content: () => fromBase64(text) });
    refresh();
  });
});
