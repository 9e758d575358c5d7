import { expect } from "@playwright/test";
import type { ModelReport } from "../src/data/model_report";
import type { Sweep } from "../src/data/sweep";
import { documentOf, expectQuantity, open, pathOf, percent, save, test, tpusim } from "./support";

const step = {
  model: { model_type: "gpt2", n_embd: 512, n_head: 4, n_layer: 2, n_positions: 256, vocab_size: 1024 },
  slice: "v4-8",
  batch: 8,
};

test("a model's step shows its report's breakdown", async ({ page }) => {
  const { stdout } = tpusim(["model", save("step.json", step), "--json", "--html", "step.html"]);
  const report = JSON.parse(stdout) as ModelReport;
  await open(page, pathOf("step.html"));
  await expect(page.getByRole("group", { name: "MFU" })).toContainText(percent(report.mfu));
  await expectQuantity(page.getByRole("group", { name: "Step time" }), 1000 * report.step_ms);
  await expectQuantity(page.getByRole("group", { name: "HBM for each chip" }), report.hbm_bytes_per_chip);

  const card = (name: string) => page.getByRole("region", { name, exact: true });
  await expectQuantity(card("HBM by use").getByLabel("Optimizer"), report.hbm.optimizer_bytes);
  const shares = await card("Time by pass").locator(".number:last-child").allTextContents();
  expect(shares.reduce((sum, share) => sum + parseFloat(share), 0)).toBeCloseTo(100, 0);
  await expect(card("Kernels").locator("tbody tr")).toContainText(report.kernels.map(({ name }) => name));
  await expect(card("Collectives").locator("tbody tr")).toHaveCount(report.collectives.length);
  await expect(card("Shardings tried").locator("tbody tr")).toContainText(
    report.ranking.map(({ mfu }) => percent(mfu!)),
  );
});

test("a sweep of a model plots MFU and step time against the batch, with a line for each sharding", async ({
  page,
}) => {
  const file = save("steps.json", { ...step, sweep: { sharding: ["fsdp", "tensor"], batch: [4, 8, 16] } });
  const { stdout } = tpusim(["sweep", file, "--json", "--jobs", "1", "--html", "steps.html"]);
  const { points } = JSON.parse(stdout) as Sweep<ModelReport>;
  await open(page, pathOf("steps.html"));

  for (const [name, valueOf] of [
    ["MFU", (report: ModelReport) => report.mfu],
    ["Step time", (report: ModelReport) => report.step_ms],
  ] as const) {
    const plot = page.getByRole("region", { name: `${name} against batch` });
    await expect(plot.locator('[aria-label="line"] path')).toHaveCount(2);
    const heights = await plot
      .locator("circle")
      .evaluateAll((dots) => dots.map((dot) => Number(dot.getAttribute("cy"))));
    const values = points.map(({ report }) => valueOf(report!));
    const alongAxis = (list: number[]) => list.map((each) => (each - list[0]!) / (list[1]! - list[0]!));
    expect(alongAxis(heights)).toEqual(alongAxis(values).map((place) => expect.closeTo(place, 2)));
  }

  await page.getByRole("region", { name: "MFU against batch" }).locator("circle").last().press("Enter");
  const picked = page.getByLabel("Picked point").getByRole("group", { name: "MFU" });
  await expect(picked).toContainText(percent(points.at(-1)!.report!.mfu));
});

test("a model on a modified chip says so, and how far to trust it", async ({ page }) => {
  const words = ["model", save("step.json", step), "--set", "chip.hbm.bandwidth_gb_per_s=3000"];
  const { page: file, json } = documentOf("modified_step", words);
  const { notes = [] } = json as ModelReport;
  await open(page, file);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("modified");
  await expect(page.locator(".settings")).toContainText("chip.hbm.bandwidth_gb_per_s 3000");
  expect(notes.map(({ kind }) => kind)).toContain("accuracy");
  for (const { text } of notes) await expect(page.getByText(text)).toBeInViewport();
});
