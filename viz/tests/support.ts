// Simulates with the built executable, and opens what it writes.
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Report } from "../src/data/report";
import type { Sweep } from "../src/data/sweep";
import type { TraceEvent, TraceFile } from "../src/data/trace_format";

const build = fileURLToPath(new URL("../../build", import.meta.url));
const folder = join(build, "viz", "test-results", "files");

export function pathOf(name: string): string {
  mkdirSync(folder, { recursive: true });
  return join(folder, name);
}

export function save(name: string, content: string | Buffer | object): string {
  writeFileSync(
    pathOf(name),
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return pathOf(name);
}

export function tpusim(words: string[], status = 0, env: Record<string, string> = {}) {
  const options = {
    cwd: pathOf(""),
    encoding: "utf8",
    env: { PATH: process.env.PATH, ...env },
    maxBuffer: 1e8,
  } as const;
  const result = spawnSync(process.env.TPUSIM ?? join(build, "tpusim"), words, options);
  expect(result.status, result.stderr).toBe(status);
  return result;
}

export interface Run {
  page: string;
  report: Report;
  trace: TraceFile;
  slices: TraceEvent[];
}

const runs = new Map<string, Run>();
const documents = new Map<string, unknown>();

/** Each name is simulated once. */
export function simulate(name: string, job: object, flags: string[] = [], status = 0): Run {
  if (!runs.has(name)) {
    const [page, traceFile] = [pathOf(`${name}.html`), pathOf(`${name}.trace.json`)];
    const words = ["run", save(`${name}.job.json`, job), "--json", "--html", page, "--trace", traceFile, ...flags];
    const report = JSON.parse(tpusim(words, status).stdout) as Report;
    const trace = JSON.parse(readFileSync(traceFile, "utf8")) as TraceFile;
    runs.set(name, { page, report, trace, slices: trace.traceEvents.filter(({ ph }) => ph === "X") });
  }
  return runs.get(name)!;
}

export const attention = {
  chip: "v5e",
  shape: { batch: 1, q_heads: 2, kv_heads: 2, q_len: 1024, kv_len: 1024, head_dim: 128 },
  params: { causal: true },
};
export const flashJob = { ...attention, kernel: "flash_attention", tiling: { block_q: 256, block_kv: 256 } };
export const flash = () => simulate("flash", flashJob);
export const naive = () => simulate("naive", { ...attention, kernel: "naive_attention" }, ["--timing-only"]);

export const backward = () =>
  simulate("backward", { kernel: "flash_attention_backward", shape: { ...attention.shape, q_heads: 1, kv_heads: 1 } }, [
    "--timing-only",
  ]);

/** Adds two matrices in 4 x 2 steps. `row` is the block of `a` that a step reads, and `body` ends the kernel. */
export function addJob(name: string, row: string, ...body: string[]): object {
  const kernel = [
    "kernel add(a: f32[32, 256], b: f32[32, 256]) -> (out: f32[32, 256]):",
    "    tiling block_cols = 128",
    '    reference("add")',
    "    grid i: 4, j: 256 // block_cols",
    `    block a[8, block_cols] at (${row}, j)`,
    "    block b[8, block_cols] at (i, j)",
    "    block out[8, block_cols] at (i, j)",
    ...body.map((line) => `    ${line}`),
  ];
  return { kernel: save(`${name}.tile`, kernel.join("\n")) };
}

export const sum = "out[...] = a[...] + b[...]";
/** Its rows from 16 to 23 are wrong. */
export const wrongJob = () => addJob("wrong", "i", sum, "if i == 2:", "    out[...] = a[...]");

/** Runs a command that writes a page, once for each name. */
export function documentOf(name: string, words: string[], status = 0): { page: string; json: unknown } {
  if (!documents.has(name)) {
    documents.set(name, JSON.parse(tpusim([...words, "--json", "--html", `${name}.html`], status).stdout));
  }
  return { page: pathOf(`${name}.html`), json: documents.get(name) };
}

export function sweepOf(name: string, job: object, flags = ["--timing-only"], status = 0) {
  const { page, json } = documentOf(name, ["sweep", save(`${name}.job.json`, job), "--jobs", "1", ...flags], status);
  return { page, json: json as Sweep<Report> };
}

/** The page that `tpusim view` writes for this JSON. */
export function pageOf(name: string, json: object): string {
  return tpusim(["view", save(`${name}.json`, json)]).stdout.trim();
}

export async function open(page: Page, file: string, view = ""): Promise<void> {
  await page.goto(`${pathToFileURL(file).href}#${view}`);
}

export async function drop(page: Page, files: Record<string, string | Buffer>): Promise<void> {
  const encoded = Object.entries(files).map(
    ([name, content]) => [name, Buffer.from(content).toString("base64")] as const,
  );
  await page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of entries) {
      dataTransfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, encoded);
}

export async function inView(page: Page): Promise<{ from: number; length: number }> {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const [from = 0, to = 0] = (await page.getByLabel("In view").innerText())
    .replaceAll(",", "")
    .match(/\d+/g)!
    .map(Number);
  return { from, length: to - from };
}

/** How many of the canvas's pixels have each of the theme's colours. */
export function pixelsOf(page: Page, canvas: string, colors: string[]): Promise<number[]> {
  return page.getByLabel(canvas, { exact: true }).evaluate((element: HTMLCanvasElement, names) => {
    const { data } = element.getContext("2d")!.getImageData(0, 0, element.width, element.height);
    return names.map((name) => {
      element.style.color = `var(--${name})`;
      const [red, green, blue] = getComputedStyle(element).color.match(/\d+/g)!.map(Number);
      let pixels = 0;
      for (let i = 0; i < data.length; i += 4)
        pixels += Number(data[i] === red && data[i + 1] === green && data[i + 2] === blue);
      return pixels / (data.length / 4);
    });
  }, colors);
}

export const commas = (value: number) => value.toLocaleString("en-US");
export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
export const cycles = (microseconds: number) => Math.round(1000 * microseconds);

const scales: Record<string, number> = {
  B: 1,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  ns: 1e-3,
  µs: 1,
  ms: 1e3,
  s: 1e6,
};

/** Reads the first size or time in the element back into bytes or microseconds, to the three digits shown. */
export async function expectQuantity(element: Locator, expected: number): Promise<void> {
  const [, digits = "", unit = ""] = /([\d,.]+) (B|[KMG]iB|[nµm]?s)/.exec((await element.textContent()) ?? "") ?? [];
  expect(Math.abs(Number(digits.replaceAll(",", "")) * scales[unit]! - expected)).toBeLessThanOrEqual(0.005 * expected);
}

/** Every test also fails on an error in the page, or a request that leaves it. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => !request.isNavigationRequest() && problems.push(request.url()));
    await use(page);
    expect(problems).toEqual([]);
  },
});
