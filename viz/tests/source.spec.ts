import { expect } from "@playwright/test";
import type { SourceLine } from "../src/data/place";
import { totalCycles } from "../src/data/report";
import { backward, commas, drop, flash, inView, open, test } from "./support";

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

test("the chosen stage carries through every view", async ({ page }) => {
  const { page: file, report, trace } = backward();
  const [dq, { code }] = [report.stages[3]!, trace.metadata.stages[3]!];
  const inDq = ({ file, line }: SourceLine) =>
    code.reduce(
      (all, each) => all + (each.file === file && each.line === line ? totalCycles(each.cycles_by_cause) : 0),
      0,
    );
  // A line of a helper that both dkv and dq call.
  const shared = report
    .lines!.filter((line) => inDq(line) > 0 && inDq(line) < line.cycles)
    .sort((a, b) => b.cycles - a.cycles)[0]!;
  await open(page, file, `source?line=${shared.file}:${String(shared.line)}`);
  const picked = page.getByLabel("Source lines").locator('[aria-selected="true"] .cycles');
  await expect(picked).toHaveText(commas(shared.cycles));
  const menu = page.getByRole("combobox", { name: "Stage" });
  await menu.selectOption("dq");
  await expect(picked).toHaveText(commas(inDq(shared)));
  await expect(page.getByText("Assembly of dq")).toBeVisible();

  await page.getByRole("button", { name: "Find line in timeline" }).click();
  expect((await inView(page)).from).toBeGreaterThanOrEqual(dq.start_cycle);
  const start = await page.getByLabel("Details").locator('dt:has-text("Start") + dd').first().innerText();
  expect(Number(start.replace(/\D/g, ""))).toBeGreaterThanOrEqual(dq.start_cycle);
  await page.getByRole("button", { name: "Fit all" }).click();
  expect(await inView(page)).toEqual({ from: dq.start_cycle, length: dq.cycles });

  await page.getByRole("tab", { name: "Tiles" }).click();
  await expect(menu).toHaveValue("dq");
  await menu.selectOption("dkv");
  await page.getByRole("tab", { name: "Summary" }).click();
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(report.stages[2]!.cycles));
});

test("after a change of file or stage, the Find buttons search for what is marked", async ({ page }) => {
  const { page: file, report } = backward();
  const costliest = report
    .lines!.filter(({ file }) => file.endsWith("/flash.tile"))
    .sort((a, b) => b.cycles - a.cycles)[0]!;
  await open(page, file, "source?stage=dq");
  await page.getByRole("combobox", { name: "Stage" }).selectOption("All stages");
  const files = page.getByRole("combobox", { name: "File" });
  await files.selectOption(await files.getByText(/^flash.tile/).innerText());
  await page.getByRole("button", { name: "Find line in timeline" }).click();
  await expect(page.getByLabel("Search")).toHaveValue(`${costliest.file}:${String(costliest.line)}`);

  await page.goBack();
  await page.getByRole("combobox", { name: "Stage" }).selectOption("dot");
  await expect(page.getByRole("button", { name: "Find line in timeline" })).toBeDisabled();
  await expect(page.getByRole("button", { name: "Find instruction in timeline" })).toBeDisabled();
  await page.getByLabel("Instructions").getByRole("option").filter({ hasText: "= mul " }).first().click();
  const pc = await page.getByLabel("Instructions").locator('[aria-selected="true"]').getAttribute("data-number");
  await page.getByRole("button", { name: "Find instruction in timeline" }).click();
  await expect(page.getByLabel("Search")).toHaveValue(`@1.${pc!}`);
  await expect(page.getByLabel("Matches")).toContainText("1 of");
});
