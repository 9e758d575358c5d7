import { expect } from "@playwright/test";
import { drop, open, sweepOf, test } from "./support";

// Upstream takes no chunk of 1024 keys, which does not divide 2560, and the block of 4096 is clamped.
const twoChips = () =>
  sweepOf("two_chips_sweep", {
    kernel: "flash_attention",
    shape: { batch: 1, q_heads: 1, kv_heads: 1, q_len: 2560, kv_len: 2560, head_dim: 128 },
    sweep: {
      chip: ["v5e", "v6e"],
      "tiling.block_q": [256, 512],
      "tiling.block_kv": [512, 4096],
      "tiling.block_kv_compute": [128, 1024],
    },
  });

test("each group's line to paste is at the top, and is one that upstream accepts", async ({ page }) => {
  const { page: file, json } = twoChips();
  const groups = json.groups!;
  expect(json.best!.upstream_refusals).not.toEqual([]);
  const card = page.getByRole("region", { name: "To paste" }).first();
  const expectLines = async (lines: string[]) => {
    await expect(card.locator("code")).toHaveText(lines);
    await expect(card.locator("code").first()).toBeInViewport();
    await expect(card).toContainText(json.best!.upstream_refusals![0]!);
    await expect(page.getByText(json.best!.upstream_call!)).toHaveCount(0);
  };
  await open(page, file);
  await expectLines(groups.flatMap(({ best_upstream }) => best_upstream!.paste_lines!.map(({ text }) => text)));
  await expect(card).toContainText("For PyTorch/XLA");

  await page.context().grantPermissions(["clipboard-read"]);
  await page.getByRole("button", { name: "Theme" }).focus();
  await page.keyboard.press("Tab");
  for (let presses = 0; presses < 3; presses++) {
    if ((await page.locator(":focus").innerText()) !== "Copy") await page.keyboard.press("Tab");
  }
  await expect(page.locator(":focus")).toHaveText("Copy");
  await page.keyboard.press("Space");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(groups[0]!.best_upstream!.upstream_call);

  await drop(page, {
    "stored.json": JSON.stringify(json, (key, value: unknown) =>
      ["notes", "paste_lines"].includes(key) ? undefined : value,
    ),
  });
  await expect(page).toHaveURL(/stored.json/);
  await expectLines(groups.map(({ best_upstream }) => best_upstream!.upstream_call!));
});

test("a clamped block is explained", async ({ page }) => {
  const { page: file, json } = twoChips();
  const index = json.points.findIndex(
    (point) => point.values["tiling.block_kv"] === 4096 && point.upstream_refusals?.length === 0,
  );
  await open(page, file, `sweep?point=${String(index)}`);
  await expect(page.getByRole("region", { name: "This point, to paste" })).toContainText(/block_kv .* clamped to 2560/);
  for (const { text } of json.groups!.flatMap(({ notes }) => notes!)) {
    await expect(page.getByRole("region", { name: "To paste" }).first()).toContainText(text);
  }
});

test("the marked line and the picked point follow the chosen chip, through a reload and Back", async ({ page }) => {
  const { page: file, json } = twoChips();
  const expectChip = async (chip: string) => {
    await expect(page.getByLabel("At chip")).toHaveValue(chip);
    await expect(page.getByRole("region", { name: "To paste" }).locator('[aria-current="true"]')).toContainText(chip);
    await expect(page.getByLabel("Picked point").getByRole("heading").first()).toContainText(`chip = ${chip}`);
  };
  const best = json.best!.values.chip as string;
  const other = best === "v5e" ? "v6e" : "v5e";
  await open(page, file);
  await expectChip(best);
  await page.getByLabel("Show").selectOption("VMEM");
  await page.getByLabel("Rows").selectOption("block_q");
  await page.getByLabel("Columns").selectOption("block_kv");
  await page.getByLabel("At chip").selectOption(other);
  await expectChip(other);
  await page.reload();
  await expectChip(other);
  await expect(page.getByLabel("Show")).toHaveValue("VMEM");
  await expect(page.getByLabel("Columns")).toHaveValue("block_kv");
  await page.goBack();
  await expectChip(best);
});
