import { expect } from "@playwright/test";
import { commas, expectQuantity, flash, naive, open, pageOf, test } from "./support";

test("a function's kernels and XLA operations are in one page", async ({ page }) => {
  const warning = "model.py:7: the TPU's compiler would refuse this";
  const reports = [flash().report, { ...naive().report, warnings: [warning] }];
  const time_us = flash().report.time_us + naive().report.time_us;
  const file = pageOf("function", {
    format: 1,
    kind: "function",
    time_us,
    total_us: time_us + 40,
    operations: [{ name: "transpose", kind: "copy", time_us: 40 }],
    untimed: ["sort"],
    reports,
    traces: [flash().trace, null],
  });
  await open(page, file);
  await expectQuantity(page.getByRole("group", { name: "In kernels" }), time_us);
  await expectQuantity(page.getByRole("group", { name: "Whole function" }), time_us + 40);
  await expect(page.getByRole("note")).toContainText([warning, "sort"]);
  await expect(page.getByRole("region", { name: "XLA operations" }).locator("tbody tr")).toHaveText(
    "transposecopy40.0 µs",
  );

  await page.getByRole("region", { name: "Kernel calls" }).getByText("naive_attention").click();
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(naive().report.cycles));
  await expect(page.getByRole("tab", { name: "Timeline" })).toHaveCount(0);
  await page.getByLabel("Kernel call").selectOption({ index: 0 });
  await page.getByRole("tab", { name: "Timeline" }).click();
  await page.reload();
  await expect(page.getByLabel("In view")).toHaveText(`cycles 0 to ${commas(flash().report.cycles)}`);
});

test("a function without a kernel has a page too", async ({ page }) => {
  await open(page, pageOf("no_kernel", { format: 1, kind: "function", time_us: 0, reports: [] }));
  await expect(page.getByRole("tab")).toHaveText(["Function"]);
  await expect(page.getByRole("group", { name: "In kernels" })).toContainText("0 calls");
});
