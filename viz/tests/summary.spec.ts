import { expect } from "@playwright/test";
import { causes, units } from "../src/data/report";
import {
  attention,
  commas,
  drop,
  expectQuantity,
  flash,
  flashJob,
  naive,
  open,
  pathOf,
  percent,
  save,
  test,
  tpusim,
} from "./support";

test("the summary shows the report's figures", async ({ page }) => {
  const { page: file, report } = flash();
  await open(page, file);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("flash_attention on v5e");
  const stat = (name: string) => page.getByRole("group", { name });
  await expect(stat("Time")).toContainText(`${commas(report.cycles)} cycles`);
  await expectQuantity(stat("Time"), report.time_us);
  await expectQuantity(stat("HBM traffic"), report.hbm.read_bytes + report.hbm.write_bytes);
  await expect(stat("Verification")).toContainText("Passed");

  await expect(page.locator(".verdict")).toContainText(report.trust!.text);

  const rows = (name: string) => page.getByRole("region", { name }).getByRole("listitem");
  const listed = causes.filter((cause) => cause !== "chip_wait");
  await expect(rows("Cycles by cause")).toContainText(listed.map((cause) => commas(report.cycles_by_cause[cause]!)));
  await expect(rows("Utilization")).toContainText(units.map((unit) => percent(report.utilization[unit])));
  await expectQuantity(page.getByLabel("DMA reads"), report.hbm.read_bytes);
  await expectQuantity(page.getByLabel("DMA writes"), report.hbm.write_bytes);
  for (const { name, bytes } of report.vmem.buffers) {
    const cell = page.getByRole("cell", { name, exact: true });
    await expectQuantity(
      page.getByRole("region", { name: "VMEM map" }).locator("tr", { has: cell }).locator("td").last(),
      bytes,
    );
  }

  const dot = page.getByRole("region", { name: "Roofline" }).locator("circle");
  const [throughput, intensity] = (await dot.getAttribute("aria-label"))!.match(/[\d.]+/g)!.map(Number);
  expect(throughput! / (report.flops / report.time_us / 1e6)).toBeCloseTo(1, 2);
  expect(intensity! / (report.flops / (report.hbm.read_bytes + report.hbm.write_bytes))).toBeCloseTo(1, 2);
});

test("a metric explains itself on hover and on focus, and the tabs follow the arrow keys", async ({ page }) => {
  await open(page, flash().page);
  await page.getByRole("region", { name: "Cycles by cause" }).getByText(flash().report.labels!.dma_wait!).hover();
  await expect(page.getByRole("tooltip")).toHaveText("The core was blocked until a DMA ended.");
  await page.getByRole("button", { name: "Theme" }).focus();
  await page.keyboard.press("Tab");
  await expect(page.getByRole("tooltip")).toContainText("What limits the run");
  await page.getByRole("tab", { name: "Summary" }).press("ArrowRight");
  await expect(page.getByRole("tab", { selected: true })).toHaveText("Timeline");
});

test("a stage of a chained kernel has a summary of its own", async ({ page }) => {
  const { page: file, report } = naive();
  const stage = report.stages[1]!;
  await open(page, file);
  await page.getByRole("region", { name: "Stages" }).getByRole("cell", { name: stage.name, exact: true }).click();
  await expect(page.getByRole("group", { name: "Time" })).toContainText(`${commas(stage.cycles)} cycles`);
});

test("compare --html sets two runs side by side", async ({ page }) => {
  const [a, b] = [naive().report, flash().report];
  const jobs = [save("a.json", { ...attention, kernel: "naive_attention" }), save("b.json", flashJob)];
  tpusim(["compare", ...jobs, "--timing-only", "--html", "compare.html"]);
  await open(page, pathOf("compare.html"));
  const row = page.getByRole("region", { name: "Figures" }).getByRole("row", { name: "Cycles" });
  await expect(row.getByRole("cell")).toContainText([
    commas(a.cycles),
    commas(b.cycles),
    (b.cycles / a.cycles).toPrecision(3),
  ]);
  await expect(page.locator(".outcome")).toContainText(`${a.cycles < b.cycles ? "A" : "B"} is `);
  await page.getByRole("tab", { name: "B", exact: true }).click();
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(b.cycles));
});

test("two dropped runs are compared, and so is one that is picked", async ({ page }) => {
  await open(page, flash().page);
  const picker = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Compare with" }).click();
  await (await picker).setFiles(naive().page);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("flash_attention and naive_attention");
  await drop(page, { "naive.json": JSON.stringify(naive().report), "flash.json": JSON.stringify(flash().trace) });
  await expect(page.getByRole("region", { name: "Run A" })).toContainText("naive_attention on v5e naive.json");
});
