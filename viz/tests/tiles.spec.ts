import { expect } from "@playwright/test";
import { blockOf, blockText } from "../src/data/blocks";
import { backward, commas, cycles, drop, expectQuantity, flash, naive, open, simulate, test } from "./support";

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

test("a cache with fewer pages than heads still shows its pages", async ({ page }) => {
  const { page: file } = simulate(
    "few_pages",
    {
      kernel: "paged_attention",
      shape: { batch: 1, q_heads: 8, kv_heads: 8, head_dim: 128, page_size: 64, num_pages: 4 },
      tiling: { pages_per_compute_block: 2 },
      inputs: { lengths: [128], page_indices: [[3, 1]] },
    },
    ["--timing-only"],
  );
  await open(page, file, "tiles?tensor=k_pages");
  const card = page.getByRole("region", { name: "Pages touched" });
  await expect(card).toContainText("2 of 4 pages");
  await expect(card.locator('[data-tip="k_pages, page 3: 8 DMAs"]')).toHaveCount(1);
});

test("a tensor's blocks are those of the chosen stage, in whatever shape it saw them", async ({ page }) => {
  const { page: file, trace, slices } = backward();
  const card = page.getByRole("region", { name: "Blocks touched" });
  const expectWhole = async (stage: string, direction: string) => {
    const dmas = slices.filter(({ name }) => name === `${direction} out`).length;
    await page.getByRole("combobox", { name: "Stage" }).selectOption(stage);
    await page.getByLabel("Tensor").selectOption("out");
    await expect(card).toContainText(`${commas(dmas)} of ${commas(dmas)} block`);
  };
  await open(page, file, "tiles");
  await expectWhole("forward", "write");
  await expectWhole("dot", "read");
  // A trace need not record the shapes.
  expect(slices.some(({ args }) => args.shape)).toBe(true);
  await drop(page, {
    "stored.json": JSON.stringify(trace, (key, value: unknown) =>
      key === "shape" && Array.isArray(value) ? undefined : value,
    ),
  });
  await expect(page).toHaveURL(/stored.json/);
  await expectWhole("dot", "read");
});

test("a block of a reshaped tensor is placed in the declared shape", () => {
  const placed = (block: string, shape: number[], declared: number[]) => blockText(blockOf({ block, shape }, declared));
  expect(placed("[96:128, 128:256]", [192, 256], [1, 3, 64, 256])).toBe("[0, 1, 32:64, 128:256]");
  expect(placed("[0:128, 0:128]", [192, 256], [1, 3, 64, 256])).toBe("[0, 0:2, 0:64, 0:128]");
  expect(placed("[8:16, 1, 0:128]", [32, 2, 128], [32, 256])).toBe("[8:16, 128:256]");
  expect(placed("[8:16, 0]", [32, 1], [32])).toBe("[8:16]");
});

test("the steps of a kernel that only copies are not skipped", async ({ page }) => {
  const job = { kernel: "embedding", shape: { vocab: 64, cols: 128, rows: 32 }, tiling: { block_rows: 8 } };
  await open(page, simulate("embedding", job, ["--timing-only"]).page, "tiles?colour=Work");
  await expect(page.getByRole("region", { name: "Grid" }).locator(".legend")).toHaveText("4 computed");
});
