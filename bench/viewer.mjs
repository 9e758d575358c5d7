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
import { chromiumOptions } from "../viz/tests/browsers.mjs";

const { chromium } = createRequire(new URL("../viz/", import.meta.url))("@playwright/test");
const targets = { openMs: 3000, redrawMs: 33 };
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

const describe = ({ clock, cpu }) => `${clock.toFixed(1)} ms (${cpu.toFixed(1)} ms of CPU)`;
const summarise = (times, pick) => ({
  clock: pick(times.map(({ clock }) => clock)),
  cpu: pick(times.map(({ cpu }) => cpu)),
});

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

/** The CPU time so far of the page's process, or of its main thread. Unlike the clock's, it holds on a busy machine. */
async function cpuMs(session, name) {
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * metrics.find((metric) => metric.name === name).value;
}

/** In a new tab, from the start of navigation until the timeline's first frame is drawn. */
async function timeOpening(browser, file) {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  await page.goto(`${pathToFileURL(file).href}#timeline`);
  const drawn = await page.waitForFunction(() => document.querySelector(".range")?.textContent && performance.now());
  return { page, session, clock: await drawn.jsonValue(), cpu: await cpuMs(session, "ProcessTime") };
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

async function timeZooms({ page, session }) {
  const zooms = [];
  for (let cycles = Infinity; cycles > 8;) {
    const times = [];
    const before = await cpuMs(session, "ThreadTime");
    for (const key of "adadadada") times.push(await page.evaluate(timeRedraw, key));
    zooms.push({ clock: median(times), cpu: ((await cpuMs(session, "ThreadTime")) - before) / times.length });
    const [from, to] = (await page.locator(".range").innerText()).replaceAll(",", "").match(/\d+/g);
    cycles = to - from;
    console.log(`${String(cycles).padStart(10)} cycles in view: ${describe(zooms.at(-1))}`);
    await page.keyboard.type("ww");
  }
  return zooms;
}

const folder = mkdtempSync(join(tmpdir(), "tpusim-bench-"));
const browser = await chromium.launch(chromiumOptions);
try {
  const file = record(folder);
  const openings = [];
  for (let i = 0; i < 3; i++) {
    await openings.at(-1)?.page.close();
    openings.push(await timeOpening(browser, file));
  }
  const opening = summarise(openings, median);
  const redraw = summarise(await timeZooms(openings.at(-1)), (values) => Math.max(...values));
  console.log(`Opens in ${describe(opening)}; the target is ${targets.openMs} ms.`);
  console.log(`Redraws at the slowest zoom in ${describe(redraw)}; the target is ${targets.redrawMs} ms.`);
  process.exitCode = Number(opening.clock > targets.openMs || redraw.clock > targets.redrawMs);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
