// Kernels on several chips: each view against the report, and a fault or wrong values traced to their chip.
import { expect, type Page } from "@playwright/test";
import type { Report } from "../src/data/report";
import { commas, cycles, documentOf, expectQuantity, open, percent, pixelsOf, save, simulate, test } from "./support";

/** Under a causal mask, each chip has more work than the one before. v4's have two cores. */
const ringJob = {
  slice: "v4-8",
  kernel: "ring_attention",
  shape: { batch: 1, q_heads: 2, kv_heads: 2, q_len: 2048, kv_len: 2048, head_dim: 128 },
  params: { causal: true },
};
const ring = () => simulate("ring", ringJob, ["--timing-only"]);

const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const chipOf = ({ pid }: { pid: number }) => Math.floor((pid - 1) / 3);

/** The body begins on line 5. */
function broken(name: string, ...body: string[]) {
  const kernel = [
    "kernel broken() -> ():",
    "    scratch mine: f32[8, 128], inbox: f32[8, 128], sent: semaphore, received: semaphore, ready: semaphore",
    "    me, right = chip_index(), neighbour(1)",
    "    mine[...] = 1",
    ...body.map((line) => `    ${line}`),
  ];
  return simulate(name, { kernel: save(`${name}.tile`, kernel.join("\n")), mesh: 4 }, [], 1);
}

test("the summary has each chip and each link, and sets the summed work against all the chips", async ({ page }) => {
  const { page: file, report } = ring();
  const { chips, links } = report.slice!;
  await open(page, file);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("ring_attention on 4 chips of v4-8");
  await expect(card(page, "Cycles by cause").getByLabel("Waiting for other chips")).toContainText(
    commas(report.cycles_by_cause.chip_wait!),
  );
  const rows = card(page, "Chips").locator("tbody tr");
  await expect(rows).toContainText(chips.map((chip) => percent(chip.cycles_by_cause.chip_wait! / chip.cycles)));
  await expectQuantity(rows.last().locator("td").last(), chips.at(-1)!.received_bytes);
  const uses = links.map(({ utilization }) => utilization).sort((a, b) => b - a);
  await expect(card(page, "Links").locator("tbody td:last-child")).toHaveText(uses.map(percent));
  await expect(card(page, "Slice").locator("polygon")).toHaveCount(links.length);

  const isBeyondRidge = report.share_of_peak > report.utilization.hbm;
  await expect(card(page, "Roofline").locator("circle")).toHaveAccessibleName(
    new RegExp(`${percent(isBeyondRidge ? report.share_of_peak : report.utilization.hbm)} of the roof`),
  );
  const reads = card(page, "Data flow").getByRole("row", { name: "Read from HBM" }).locator("td");
  await expectQuantity(reads.nth(2), report.hbm.read_bytes / chips.length);

  await rows.nth(2).click();
  await expect(page).toHaveURL(/#timeline\?chip=2$/);
});

test("the timeline shows all chips or one, and follows a wait to the chip that ended it", async ({ page }) => {
  const { page: file, slices } = ring();
  const shows = (colour: string) => async () => (await pixelsOf(page, "Tracks", [colour]))[0]!;
  await open(page, file, "timeline");
  await expect.poll(shows("chip_wait")).toBeGreaterThan(0.01);
  await expect.poll(shows("send")).toBeGreaterThan(0.01);

  const sends = slices.filter(({ cat }) => cat === "send");
  await page.getByLabel("Search").fill("exp");
  const exps = slices.filter(({ name }) => name === "exp");
  await expect(page.getByLabel("Matches")).toHaveText(`${commas(exps.length)} matches`);
  await page.getByRole("combobox", { name: "Chip" }).selectOption("2");
  await expect(page.getByLabel("Matches")).toHaveText(
    `${commas(exps.filter((each) => chipOf(each) === 2).length)} matches`,
  );

  const waits = slices.filter((slice) => slice.cat.endsWith("_wait") && chipOf(slice) === 2);
  await expect(card(page, "Longest waits")).toContainText(`${commas(waits.length)} waits`);
  const [longest] = waits.sort((a, b) => b.dur - a.dur);
  const { from } = sends.find(({ args }) => args.dma === longest!.args.dma)!.args;
  await card(page, "Longest waits").locator("tbody tr").first().click();
  await page.getByRole("button", { name: "Go to the awaited DMA" }).click();
  await page.reload();
  await expect(page.getByLabel("Details")).toContainText(`from chip ${String(from)} to chip 2`);
  await expect(page.getByRole("combobox", { name: "Chip" })).toHaveValue(String(from));
  await page.goBack();
  await expect(page.getByRole("combobox", { name: "Chip" })).toHaveValue("2");
});

test("a line's waits and a step's are shown for each chip", async ({ page }) => {
  const { page: file, report, slices } = ring();
  const waits = slices.filter(({ cat }) => cat.endsWith("_wait"));
  const total = (list: typeof slices) => list.reduce((sum, { dur }) => sum + cycles(dur), 0);
  const [line] = [...report.lines!].sort((a, b) => b.cycles - a.cycles);
  const atLine = waits.filter(({ args }) => args.line === `${line!.file}:${String(line!.line)}`);
  const longest = Math.max(...[5, 6].map((core) => total(atLine.filter(({ pid }) => pid === core))));
  await open(page, file, "source");
  await page.getByRole("button", { name: `Chip 1: ${commas(longest)} cycles` }).click();
  await expect(page.getByLabel("Details")).toContainText("Chip 1, core");

  const steps = slices.filter((slice) => slice.args.indices && chipOf(slice) === 3);
  const step = steps.sort((a, b) => b.args.waited! - a.args.waited!)[0]!;
  const inStep = waits.filter(({ pid, ts }) => pid === step.pid && ts >= step.ts && ts < step.ts + step.dur);
  const forChips = total(inStep.filter(({ cat }) => cat === "chip_wait"));
  await open(page, file, `tiles?chip=3&step=${step.args.indices!.join()}`);
  await expect(page.getByLabel("Grid map").locator("[data-tip]").first()).toBeVisible();
  const details = page.getByLabel("Step", { exact: true });
  await expect(details).toContainText("Chip 3, core");
  await expect(details).toContainText(`Waited for chips${commas(forChips)} cycles`);
  await expect(details).not.toContainText("receive");
});

test("a comparison of one chip with several says which is which", async ({ page }) => {
  const jobs = [{ ...ringJob, slice: undefined, chip: "v4", kernel: "flash_attention" }, ringJob];
  const files = jobs.map((job, i) => save(`side_${String(i)}.json`, job));
  const { page: file, json } = documentOf("one_and_four", ["compare", ...files, "--timing-only"]);
  const { b } = json as { b: Report };
  await open(page, file);
  await expect(card(page, "Run B")).toContainText("on 4 chips of v4-8");
  await expect(card(page, "Figures").getByRole("row", { name: /^Chips/ })).toHaveText("Chips144.00×");
  await expect(card(page, "Cycles by cause").locator("tr").last()).toContainText(commas(b.cycles_by_cause.chip_wait!));
  await expect(card(page, "Roofline")).toContainText("4 × v4");
  await expect(card(page, "Chips of B").locator("tbody tr")).toHaveCount(4);
  await expect(card(page, "Chips of A")).toHaveCount(0);
});

test("a race leads to both its lines and both its chips", async ({ page }) => {
  const { page: file, trace } = broken(
    "race",
    "start_remote_copy(mine, inbox, sent, received, right)",
    "wait_copy(mine, sent)",
    "mine[...] = inbox[...]",
    "wait_copy(mine, received)",
  );
  expect(trace.metadata.error).toMatch(/race.tile:5: race between chips: .* on chip 0, .*\n {2}at chip 3/);
  await open(page, file);
  await page.getByRole("button", { name: "Show chip 3" }).click();
  await expect(page.getByLabel("Details")).toContainText("Chip 3, core 0");
  await page.getByRole("button", { name: "Show chip 0" }).click();
  await expect(page.getByRole("combobox", { name: "Chip" })).toHaveValue("0");
  await page.getByRole("button", { name: "Show race.tile:7" }).click();
  const lines = page.getByLabel("Source lines");
  await expect(lines.locator('[aria-selected="true"]')).toContainText("mine[...] = inbox[...]");
  await expect(lines.locator(".line.failure")).toHaveCount(2);
});

test("a deadlock marks each line that is waited at, with its chips", async ({ page }) => {
  const { page: file } = broken(
    "deadlock",
    "signal(ready, 1, right)",
    "if me == 2:",
    "    wait_signal(ready, 5)",
    "wait_signal(ready, 2 if me < 2 else 1)",
  );
  await open(page, file, "source");
  const marked = page.getByLabel("Source lines").locator(".line.failure");
  await expect(marked).toContainText([/ready, 5.*chip 2: waiting/, /ready, 2 if.*chips 0, 1: waiting/s]);

  await page.getByRole("tab", { name: "Timeline" }).click();
  const stuck = card(page, "Longest waits").getByRole("row", { name: "what never came" });
  expect((await stuck.locator("td:first-child").allTextContents()).sort()).toEqual(["0", "1", "2"]);
});

test("wrong values are marked on the chip that holds them, and on no other", async ({ page }) => {
  const kernel = [
    "kernel add(a: f32[split(rows), 128], b: f32[split(rows), 128]) -> (out: f32[split(rows), 128]):",
    '    reference("add")',
    "    grid i: rows // 8",
    ...["a", "b", "out"].map((tensor) => `    block ${tensor}[8, 128] at (i, 0)`),
    "    out[...] = a[...] + b[...]",
    "    if chip_index() == 1 and i == 2:",
    "        out[...] = a[...]",
  ];
  const job = { kernel: save("split.tile", kernel.join("\n")), mesh: 2, shape: { rows: 64 } };
  await open(page, simulate("split", job, [], 1).page);
  await page.getByRole("button", { name: "step i = 2 of add on chip 1" }).first().click();
  await expect(page.getByLabel("Step", { exact: true })).toContainText("i = 2Wrong values");
  const blocks = card(page, "Blocks touched");
  await expect(blocks).toContainText("begins at out[32, 0]");
  await expect(blocks.locator('[data-tip*="rong values"]:is(rect)')).toHaveAttribute(
    "data-tip",
    /^out\[16:24, 0:128\]/,
  );

  await page.getByRole("combobox", { name: "Chip" }).selectOption("0");
  await expect(blocks).toContainText("begins at out[0, 0]");
  await expect(blocks.locator("rect")).toHaveCount(4);
  await expect(page.locator('rect[data-tip*="rong values"]')).toHaveCount(0);
});
