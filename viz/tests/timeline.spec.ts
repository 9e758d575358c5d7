import { expect } from "@playwright/test";
import { totalCycles } from "../src/data/report";
import { Trace } from "../src/data/trace";
import { instructionQuery, Search } from "../src/timeline/search";
import { backward, commas, cycles, flash, flashJob, inView, open, pixelsOf, simulate, test } from "./support";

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

test("a trace that stops at its limit says so, and its totals stay whole", async ({ page }) => {
  await open(page, simulate("limited", flashJob, ["--timing-only", "--trace-limit", "300"]).page);
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(flash().report.cycles));
  await page.getByRole("tab", { name: "Timeline" }).click();
  await expect(page.getByRole("note")).toContainText("The detail stops at the limit of 300 events");
});

test("search finds a cause and a file, and Esc ends it", async ({ page }) => {
  const { page: file, slices } = flash();
  await open(page, file, "timeline");
  const search = page.getByLabel("Search");
  const matches = (found: unknown[]) =>
    expect(page.getByLabel("Matches")).toHaveText(`${commas(found.length)} matches`);
  await search.fill("flash.tile");
  await matches(slices.filter(({ args }) => args.line?.includes("flash.tile:")));
  await search.fill("DMA wait");
  await matches(slices.filter(({ cat }) => cat === "dma_wait"));
  const mxuShare = async () => (await pixelsOf(page, "Tracks", ["mxu"]))[0];
  await expect.poll(mxuShare).toBe(0);

  await search.press("Escape");
  await expect(search).toHaveValue("");
  await expect(page.getByLabel("Matches")).toBeEmpty();
  await expect.poll(mxuShare).toBeGreaterThan(0.01);
});

test("every instruction that was charged a cycle is found", () => {
  for (const { trace: file } of [flash(), backward()]) {
    const trace = new Trace(structuredClone(file));
    const missed = file.metadata.stages.flatMap(({ code }, stage) =>
      code.filter(({ cycles_by_cause }, pc) => {
        const search = () => new Search(trace, instructionQuery({ stage, pc }), trace.recorded);
        return totalCycles(cycles_by_cause) > 0 && search().found.length === 0;
      }),
    );
    expect(missed).toEqual([]);
  }
});

test("the longest waits are listed, and each leads to its slice", async ({ page }) => {
  const { page: file, slices } = flash();
  const waits = slices.filter(({ name }) => name.startsWith("wait")).sort((a, b) => b.dur - a.dur);
  await open(page, file, "timeline");
  const rows = page.getByRole("region", { name: "Longest waits" }).locator("tbody tr");
  await expect(rows.locator("td:last-child")).toHaveText(waits.slice(0, 8).map(({ dur }) => commas(cycles(dur))));
  await rows.first().click();
  await expect(page.getByLabel("Details")).toContainText(`cycle ${commas(cycles(waits[0]!.ts))}`);
});
