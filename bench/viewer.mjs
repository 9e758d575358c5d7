// Times the viewer in Chromium on a trace of 500,000 events: opening it, and redrawing it at each zoom.
// Run `node bench/viewer.mjs` after ./check, which builds tpusim and installs Playwright.
/* global console, document, performance, requestAnimationFrame, KeyboardEvent */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launchOptions } from "../viz/tests/chromium.mjs";

const { chromium } = createRequire(new URL("../viz/", import.meta.url))("@playwright/test");
const targets = { openMs: 3000, redrawMs: 33 };
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

function record(folder) {
  const [page, trace] = [join(folder, "run.html"), join(folder, "trace.json")];
  const settings = ["shape.q_heads=32", "shape.q_len=4096", "tiling.block_q=128", "tiling.block_kv=128"];
  const words = ["run", "flash_attention", "--timing-only", "--html", page, "--trace", trace];
  const tpusim = fileURLToPath(new URL("../build/tpusim", import.meta.url));
  execFileSync(tpusim, [...words, ...settings.flatMap((setting) => ["--set", setting])], { stdio: "ignore" });
  const events = JSON.parse(readFileSync(trace, "utf8")).traceEvents.length;
  const megabytes = (file) => (statSync(file).size / 1e6).toFixed(1);
  console.log(`${events} events: ${megabytes(trace)} MB of JSON, ${megabytes(page)} MB as a page`);
  if (events < 500_000) throw new Error("the job no longer fills the trace; make it larger");
  return page;
}

/** From the start of navigation until the timeline's first frame is drawn. */
async function timeOpening(page, file) {
  await page.goto("about:blank");
  await page.goto(`${pathToFileURL(file).href}#timeline`);
  const drawn = await page.waitForFunction(() => document.querySelector(".range")?.textContent && performance.now());
  return drawn.jsonValue();
}

/** Runs in the page. Reading a pixel back makes the time include rasterising, which a canvas would put off. */
async function timeRedraw(key) {
  let start = 0;
  requestAnimationFrame(() => (start = performance.now()));
  document.dispatchEvent(new KeyboardEvent("keydown", { key }));
  await new Promise(requestAnimationFrame);
  for (const canvas of document.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now() - start;
}

async function timeZooms(page) {
  const medians = [];
  for (let cycles = Infinity; cycles > 8;) {
    const times = [];
    for (const key of "adadadada") times.push(await page.evaluate(timeRedraw, key));
    const [from, to] = (await page.locator(".range").innerText()).replaceAll(",", "").match(/\d+/g);
    cycles = to - from;
    medians.push(median(times));
    console.log(`${String(cycles).padStart(10)} cycles in view: ${median(times).toFixed(1)} ms a redraw`);
    await page.keyboard.type("ww");
  }
  return Math.max(...medians);
}

const folder = mkdtempSync(join(tmpdir(), "tpusim-bench-"));
const browser = await chromium.launch(launchOptions);
try {
  const file = record(folder);
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  const openings = [];
  for (let i = 0; i < 3; i++) openings.push(await timeOpening(page, file));
  const [openMs, redrawMs] = [median(openings), await timeZooms(page)];
  console.log(`Opens in ${openMs.toFixed(0)} ms (target ${targets.openMs}).`);
  console.log(`Redraws in ${redrawMs.toFixed(1)} ms at the slowest zoom (target ${targets.redrawMs}).`);
  process.exitCode = Number(openMs > targets.openMs || redrawMs > targets.redrawMs);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
