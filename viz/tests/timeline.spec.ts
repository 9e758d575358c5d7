import { expect, type Page } from "@playwright/test";
import { commas, cycles, drop, expectQuantity, flash, flashJob, naive, open, simulate, test } from "./support";

async function inView(page: Page): Promise<{ from: number; length: number }> {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const [from = 0, to = 0] = (await page.getByLabel("In view").innerText())
    .replaceAll(",", "")
    .match(/\d+/g)!
    .map(Number);
  return { from, length: to - from };
}

/** How many of the canvas's pixels have each of the theme's colours. */
function pixelsOf(page: Page, canvas: string, colors: string[]): Promise<number[]> {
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

test("keys, the wheel, dragging and the overview move the view", async ({ page }) => {
  const { page: file, report } = flash();
  await open(page, file, "timeline");
  await expect(page.getByLabel("In view")).toHaveText(`cycles 0 to ${commas(report.cycles)}`);

  await page.keyboard.type("www");
  const zoomed = await inView(page);
  expect(zoomed.length).toBeLessThan(report.cycles / 2);
  await page.keyboard.press("d");
  expect((await inView(page)).from).toBeGreaterThan(zoomed.from);
  await page.keyboard.type("aa");
  expect((await inView(page)).from).toBeLessThan(zoomed.from);
  await page.keyboard.type("ssss");
  expect(await inView(page)).toEqual({ from: 0, length: report.cycles });

  await page.mouse.move(600, 400);
  await page.mouse.wheel(0, -500);
  await expect.poll(async () => (await inView(page)).length).toBeLessThan(report.cycles / 2);
  const before = await inView(page);
  await page.mouse.down();
  await page.mouse.move(400, 400, { steps: 2 });
  await page.mouse.up();
  expect((await inView(page)).from).toBeGreaterThan(before.from);

  const strip = (await page.getByLabel("Overview").boundingBox())!;
  await page.mouse.move(strip.x + strip.width / 2, strip.y + 10);
  await page.mouse.down();
  await page.mouse.move(strip.x + 0.75 * strip.width, strip.y + 10, { steps: 2 });
  await page.mouse.up();
  const chosen = await inView(page);
  expect(chosen.from / report.cycles).toBeCloseTo(0.5, 2);
  expect(chosen.length / report.cycles).toBeCloseTo(0.25, 2);
});

test("each cause covers its share of the overview, in either theme", async ({ page }) => {
  const { page: file, report } = flash();
  await open(page, file, "timeline");
  await expect(page.getByLabel("In view")).toContainText("cycles");
  const causes = ["mxu", "vpu", "latency", "dma_wait"] as const;
  const shares = await pixelsOf(page, "Overview", [...causes]);
  const unframed = 40 / 44;
  causes.forEach((cause, i) =>
    expect(shares[i]! / unframed).toBeCloseTo(report.cycles_by_cause[cause]! / report.cycles, 1),
  );

  const light = await page.getByLabel("Tracks").screenshot();
  await page.getByRole("button", { name: "Theme" }).click();
  await inView(page);
  expect((await pixelsOf(page, "Tracks", ["surface"]))[0]).toBeGreaterThan(0.2);
  expect(await page.getByLabel("Tracks").screenshot()).not.toEqual(light);
});

test("search covers the whole trace, and a wait leads to its DMA", async ({ page }) => {
  const { page: file, slices } = flash();
  const waits = slices.filter(({ name }) => name.startsWith("wait for"));
  const awaited = slices.find(({ args }) => args.bytes !== undefined && args.dma === waits[0]!.args.dma)!;
  await open(page, file, "timeline");
  await page.getByLabel("Search").fill("WAIT for");
  await expect(page.getByLabel("Matches")).toHaveText(`${commas(waits.length)} matches`);
  await page.getByLabel("Search").press("Enter");
  const details = page.getByLabel("Details");
  await expect(details).toContainText(`${commas(cycles(waits[0]!.dur))} cycles`);
  await details.getByRole("button", { name: "Go to the awaited DMA" }).click();
  await expect(details).toContainText(`${awaited.args.tensor!}${awaited.args.block!}`);
  await expect(details).toContainText(`cycle ${commas(cycles(awaited.ts))}`);
});

test("a click and the arrow keys select slices", async ({ page }) => {
  const { page: file, slices } = flash();
  const steps = slices.filter(({ args }) => args.indices);
  await open(page, file, "timeline");
  await page.getByLabel("Search").fill(steps[0]!.name);
  await page.getByLabel("Search").press("Enter");
  await page.getByLabel("Tracks").press("ArrowRight");
  const title = page.getByLabel("Details").getByRole("heading", { level: 2 });
  await expect(title).toHaveText(steps[1]!.name);
  await page.getByLabel("Tracks").click({ position: { x: 500, y: 58 } });
  await expect(title).toHaveText(slices.find(({ cat }) => cat === "stage")!.name);
});

test("the source has the report's cycles, and is linked with the timeline both ways", async ({ page }) => {
  const { page: file, report, slices } = flash();
  const costliest = [...report.lines!].sort((a, b) => b.cycles - a.cycles)[0]!;
  await open(page, file, "source");
  const picked = page.getByLabel("Source lines").locator('[aria-selected="true"]');
  await expect(picked).toContainText(costliest.text.trim());
  for (const { line, cycles } of report.lines!.filter(({ file }) => file === costliest.file)) {
    await expect(page.getByLabel("Source lines").locator(`[data-number="${String(line)}"] .cycles`)).toHaveText(
      commas(cycles),
    );
  }
  const related = await page.getByLabel("Instructions").locator(".related .cycles").allTextContents();
  expect(related.reduce((sum, text) => sum + Number(text.replaceAll(",", "")), 0)).toBe(costliest.cycles);

  await page.getByRole("button", { name: "Find line in timeline" }).click();
  const own = slices.filter(({ args }) => args.line === `${costliest.file}:${String(costliest.line)}`);
  await expect(page.getByLabel("Matches")).toHaveText(`1 of ${commas(own.length)}`);

  const exp = slices.find(({ name }) => name === "exp")!;
  await page.getByLabel("Search").fill(`@${String(exp.args.pc)}`);
  await page.getByLabel("Search").press("Enter");
  await page.getByRole("button", { name: "Show source" }).click();
  await expect(picked).toContainText("exp(");
  await expect(picked).toBeInViewport();
  await expect(page.getByLabel("Instructions").locator('[aria-selected="true"]')).toContainText("= exp ");
});

test("the source's menu has file names, and a folder only where two are equal", async ({ page }) => {
  const { page: file, report } = flash();
  const files = ["/long/way/a/kernel.py", "/long/way/b/kernel.py", "/long/way/main.py"];
  await open(page, file);
  const lines = files.map((file) => ({ ...report.lines![0]!, file }));
  await drop(page, { "paths.json": JSON.stringify({ ...report, lines }) });
  await expect(page.getByRole("tab", { name: "Timeline" })).toHaveCount(0);
  await page.getByRole("tab", { name: "Source" }).click();
  const menu = page.getByRole("combobox", { name: "File" });
  await expect(menu.locator("option")).toHaveText([/^a\/kernel.py /, /^b\/kernel.py /, /^main.py /]);
  await menu.hover();
  await expect(page.getByRole("tooltip")).toHaveText(files[0]!);
});

test("the tiles of causal attention are a triangle", async ({ page }) => {
  const { page: file, slices } = flash();
  await open(page, file, "tiles");
  const cells = page.getByLabel("Grid map").locator("[data-tip]");
  await expect(cells).toHaveCount(16);
  for (const tip of await cells.evaluateAll((shapes) => shapes.map((shape) => shape.dataset.tip!))) {
    const [, i = "", j = "", work] = /(\d+), (\d+)\), (\w+)/.exec(tip)!;
    expect(work).toBe(Number(j) > Number(i) ? "skipped" : "masked");
  }
  await expect(page.getByRole("region", { name: "Grid" })).toContainText("12 skipped");

  await page.getByLabel("At h").selectOption("1");
  await page.getByLabel("Grid map").press("ArrowDown");
  const step = slices.find(({ name }) => name === "step (0, 1, 1, 0)")!;
  const details = page.getByLabel("Step", { exact: true });
  await expect(details).toContainText("b = 0, h = 1, i = 1, j = 0");
  await expect(details).toContainText(`Cycles${commas(cycles(step.dur))} cycles`);
  await expect(details).toContainText("read k[0, 1, 256:512, 0:128]");
  await details.getByRole("button", { name: "Show in timeline" }).click();
  await expect(page.getByLabel("Details")).toContainText(step.name);
});

test("a stage's first step counts the reads that were started before it", async ({ page }) => {
  const { page: file, slices } = naive();
  await open(page, file, "tiles");
  for (const [index, stage] of slices.filter(({ cat }) => cat === "stage").entries()) {
    const step = slices.find(({ args, ts }) => args.indices && ts >= stage.ts)!;
    const reads = slices.filter(({ cat, ts }) => cat === "read" && ts >= stage.ts && ts < step.ts + step.dur);
    expect(reads.some(({ ts }) => ts < step.ts)).toBe(true);
    await page.getByLabel("Stage", { exact: true }).selectOption({ index });
    await expectQuantity(
      page.getByLabel("Step", { exact: true }).locator('dt:has-text("Fetched") + dd'),
      reads.reduce((sum, { args }) => sum + args.bytes!, 0),
    );
  }
});

test("a paged kernel shows the pages of its table", async ({ page }) => {
  const table = [
    [9, 2, 14, 5],
    [7, 11, 0, 3],
  ];
  const { page: file } = simulate("paged", {
    kernel: "paged_attention",
    shape: { batch: 2, q_heads: 8, kv_heads: 1, head_dim: 128, page_size: 64, num_pages: 16 },
    tiling: { pages_per_compute_block: 2 },
    inputs: { lengths: [256, 128], page_indices: table },
  });
  await open(page, file, "tiles");
  const card = page.getByRole("region", { name: "Pages touched" });
  await expect(card).toContainText("6 of 16 pages");
  const touched = card.locator('[data-tip$=": 1 DMA"]');
  await expect(touched).toHaveCount(6);
  const tips = await touched.evaluateAll((shapes) => shapes.map((shape) => shape.dataset.tip!));
  expect(tips.map((tip) => Number(/page (\d+)/.exec(tip)![1]))).toEqual([2, 5, 7, 9, 11, 14]);
});

test("a trace that stops at its limit says so, and its totals stay whole", async ({ page }) => {
  await open(page, simulate("limited", flashJob, ["--timing-only", "--trace-limit", "300"]).page);
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(flash().report.cycles));
  await page.getByRole("tab", { name: "Timeline" }).click();
  await expect(page.getByRole("note")).toContainText("The detail stops at the limit of 300 events");
});
