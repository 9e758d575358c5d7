import { expect } from "@playwright/test";
import type { ModelReport } from "../src/data/model_report";
import type { Point, Sweep } from "../src/data/sweep";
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

const experts = {
  model_type: "mixtral",
  hidden_size: 512,
  intermediate_size: 512,
  num_attention_heads: 4,
  num_key_value_heads: 4,
  num_hidden_layers: 2,
  vocab_size: 1024,
  num_local_experts: 8,
  num_experts_per_tok: 2,
};

test("a model with experts shows them, their exchange, what it offloads and its price", async ({ page }) => {
  const job = { model: experts, slice: "v5e-4", batch: 4, seq_len: 256, sharding: "fsdp", expert_parallel: 4 };
  const file = save("experts.json", { ...job, remat: { offload: ["qkv"] }, chip_hour_price: 2 });
  const { page: html, json } = documentOf("experts", ["model", file]);
  const report = json as ModelReport;
  await open(page, html);
  const architecture = page.getByRole("region", { name: "Architecture" });
  await expect(architecture).toContainText(`${(report.model.active_parameters! / 1e6).toPrecision(3)} M are active`);
  await expect(architecture).toContainText("2 of 8 for each token");
  await expect(page.getByRole("region", { name: "Collectives" })).toContainText("all-to-all");
  await expect(page.locator(".settings")).toContainText('"offload":["qkv"]');
  await expectQuantity(page.getByRole("group", { name: "On the host" }), report.host_bytes_per_chip!);
  await expect(page.getByRole("group", { name: "Price" })).toContainText(
    report.price_per_million_tokens!.toPrecision(3),
  );
});

test("a serving sweep plots cost against latency, and praises no point that is too slow", async ({ page }) => {
  const sweep = { slice: ["v5e-1", "v6e-1"], batch: [8, 128] };
  const job = { model: experts, mode: "decode", seq_len: 1024, sharding: "tensor", max_step_ms: 0.5, sweep };
  const file = save("serving.json", { ...job, chip_hour_price: { v5e: 1, v6e: 2.5 } });
  const { page: html, json } = documentOf("serving", ["sweep", file, "--jobs", "1"]);
  const { points, best } = json as Sweep<ModelReport>;
  const priceOf = ({ report }: Point<ModelReport>) => report!.price_per_million_tokens!;
  const slow = points.filter(({ report }) => !report!.fast_enough);
  expect(Math.min(...slow.map(priceOf))).toBeLessThan(priceOf(best!));
  await open(page, html);

  const plot = page.getByRole("region", { name: "Cost against latency" });
  await expect(plot).toContainText(`Cheapest: ${priceOf(best!).toPrecision(3)}`);
  const limit = Number(await plot.getByLabel("Limit of 500 µs").getAttribute("x1"));
  const dots = await plot
    .getByRole("button")
    .evaluateAll((all) =>
      all.map((dot) => ({ x: Number(dot.getAttribute("cx")), y: Number(dot.getAttribute("cy")), tip: dot.ariaLabel! })),
    );
  expect(dots.filter(({ x }) => x > limit).map(({ tip }) => tip.endsWith("Too slow"))).toEqual(slow.map(() => true));
  const fromTheTop = dots.sort((a, b) => a.y - b.y).map(({ tip }) => /million tokens: (.*)/.exec(tip)![1]);
  expect(fromTheTop).toEqual(
    points
      .map(priceOf)
      .sort((a, b) => b - a)
      .map((price) => price.toPrecision(3)),
  );

  await expect(page.getByRole("region", { name: "Heat map" }).locator(".best")).toHaveText(
    priceOf(best!).toPrecision(3),
  );
  await expect(page.locator(".tag")).toHaveText(["cheapest", ...slow.map(() => "too slow")]);
});
