// The page's frame. It shows the document that was written into it, and any file that is dropped or opened later.
import { classify, type Document, type Run } from "./data/document";
import { BadFile, fromBase64, readJson } from "./data/file";
import { pageOf } from "./pages";
import { switchTheme } from "./ui/colors";
import { fill, h } from "./ui/dom";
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

const header = h("header");
const messages = h("div", { class: "messages" });
const content = h("div", { class: "content" });

async function load({ name, content }: Input): Promise<Loaded> {
  try {
    return { name, document: classify(await readJson(content())) };
  } catch (error) {
    throw new Error(`${name} ${error instanceof BadFile ? error.message : `cannot be read (${String(error)}).`}`);
  }
}

function runOf({ name, document }: Loaded): Run {
  if (document.kind === "run" && document.report) return { name, report: document.report };
  throw new Error(`${name} holds no single run's report, so it cannot be compared.`);
}

function inputsOf(files: FileList | null | undefined): Input[] {
  return [...(files ?? [])].map((file) => ({ name: file.name, content: () => file }));
}

function fileButton(label: string, tip: string, baseline?: Loaded): HTMLElement {
  const picker = h("input", { type: "file", multiple: !baseline });
  picker.addEventListener("change", () => {
    void open(inputsOf(picker.files), baseline);
    picker.value = "";
  });
  return button(label, () => picker.click(), tip);
}

function showHeader(title: string, tabs?: HTMLElement, loaded?: Loaded): void {
  const isRun = loaded?.document.kind === "run" && loaded.document.report !== undefined;
  document.title = title ? `${title} · tpusim` : "tpusim";
  fill(
    header,
    h("b", { class: "brand" }, "tpusim"),
    h("h1", {}, title),
    tabs,
    h(
      "div",
      { class: "actions" },
      fileButton("Open…", "Open a report, trace, sweep or page, or drop one here. Two runs are compared."),
      isRun && fileButton("Compare with…", "Set another report, trace or page beside this run.", loaded),
      button("Theme", switchTheme, "Switch between light and dark."),
    ),
  );
}

/** One file is shown, and two are compared. If that fails, what was on the page stays. */
async function open(inputs: Input[], baseline?: Loaded): Promise<void> {
  if (inputs.length === 0) return;
  fill(messages, notice("note", "Loading…"));
  try {
    if (inputs.length > 2) throw new Error("Open one file, or two to compare them.");
    const [first, second] = [...(baseline ? [baseline] : []), ...(await Promise.all(inputs.map(load)))];
    const shown: Document = second ? { kind: "comparison", runs: [runOf(first!), runOf(second)] } : first!.document;
    const { title, tabs } = pageOf(shown);
    showHeader(title, tabs.list, second ? undefined : first);
    fill(content, tabs.panels);
    fill(messages);
    tabs.start();
  } catch (error) {
    fill(messages, notice("failure", error instanceof Error ? error.message : String(error)));
  }
}

document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  void open(inputsOf(event.dataTransfer?.files));
});

document.addEventListener("DOMContentLoaded", () => {
  const embedded = document.getElementById("document");
  const text = embedded?.textContent ?? "";
  embedded?.remove();
  document.getElementById("loading")?.replaceWith(header, messages, content);
  installTooltip();
  showHeader("");
  void open([{ name: "This page's data", content: () => fromBase64(text) }]);
});
