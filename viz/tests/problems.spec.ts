// Whatever the terminal warns of is on the page, near the top, and leads to its line and its step.
import { expect } from "@playwright/test";
import type { Report } from "../src/data/report";
import { addJob, documentOf, drop, open, save, simulate, sum, sweepOf, test, wrongJob } from "./support";

test("a comparison with a wrong kernel says so", async ({ page }) => {
  const jobs = [save("right.json", addJob("right", "i", sum)), save("wrong_job.json", wrongJob())];
  const { page: file, json } = documentOf("with_wrong", ["compare", ...jobs], 1);
  const { a, b } = json as { a: Report; b: Report };
  const expectWrong = async () => {
    await expect(page.locator(".outcome")).toContainText("WRONG");
    await expect(page.getByRole("alert")).toContainText("B: WRONG");
    await expect(page.getByRole("alert")).toBeInViewport();
  };
  await open(page, file);
  await expectWrong();
  await drop(page, { "a.json": JSON.stringify(a), "b.json": JSON.stringify(b) });
  await expect(page.getByRole("region", { name: "Run B" })).toContainText("b.json");
  await expectWrong();
});

test("a comparison says how two modified chips differ", async ({ page }) => {
  const changes = ["--set-a", "chip.hbm.bandwidth_gb_per_s=3000", "--set-b", "chip.clock_ghz=2"];
  const words = ["compare", "add", "add", "--timing-only", ...changes];
  await open(page, documentOf("two_chips", words).page);
  const side = (letter: string) => page.getByRole("region", { name: `Run ${letter}` }).locator(".settings");
  await expect(side("A")).toHaveText("chip.hbm.bandwidth_gb_per_s 3000chip.clock_ghz 1.5");
  await expect(side("B")).toHaveText("chip.hbm.bandwidth_gb_per_s 819chip.clock_ghz 2");
});

test("a sweep of a wrong kernel opens with that, and calls no point the best", async ({ page }) => {
  const { page: file, json } = sweepOf(
    "wrong_sweep",
    { ...wrongJob(), sweep: { "tiling.block_cols": [128, 256] } },
    [],
    1,
  );
  const expectWrong = async () => {
    await expect(page.getByRole("alert").first().getByRole("heading")).toContainText("WRONG");
    await expect(page.getByRole("alert").first()).toBeInViewport({ ratio: 1 });
    await expect(page.locator(".tag", { hasText: /^(best|tied|wrong)$/ })).toHaveText(["wrong"]);
  };
  await open(page, file);
  await expectWrong();
  await drop(page, { "stored.json": JSON.stringify({ ...json, headline: undefined, notes: undefined }) });
  await expect(page).toHaveURL(/stored.json/);
  await expectWrong();
});

test("a fault leads to its line and its step", async ({ page }) => {
  const { page: file, trace } = simulate("overrun", addJob("overrun", "2 * i", sum), [], 1);
  const message = trace.metadata.error!;
  await open(page, file);
  await expect(page.getByRole("alert")).toContainText(message);
  await expect(page.getByLabel("In view")).toContainText("cycles 0 to");

  await page.getByRole("button", { name: "Show overrun.tile:5" }).click();
  const line = page.getByLabel("Source lines").locator('[aria-selected="true"]');
  await expect(line).toContainText("at (2 * i, j)");
  await expect(line.getByRole("alert")).toContainText("out of bounds");

  await page.getByRole("tab", { name: "Tiles" }).click();
  const [, i = "", j = ""] = /grid step \(i=(\d+), j=(\d+)\)/.exec(message)!;
  await expect(page.getByLabel("Step", { exact: true })).toContainText(`i = ${i}, j = ${j}FaultedWorkUnfinished`);
});

test("wrong values show where they lie, and which steps wrote them", async ({ page }) => {
  const { page: file, report } = simulate("wrong_rows", wrongJob(), [], 1);
  await open(page, file);
  await expect(page.getByRole("alert")).toContainText("WRONG");
  const card = page.getByRole("region", { name: "Wrong values" });
  await expect(card).toContainText("axis 0 in [16:24]");
  const { index, step } = report.verification!.worst.at(-1)!;
  await card
    .getByRole("row", { name: `out[${index.join(", ")}]` })
    .getByRole("button")
    .click();
  await expect(page.getByLabel("Step", { exact: true })).toContainText(`i = 2, j = ${String(step!.j)}Wrong values`);

  const blamed = (name: string) =>
    page
      .getByRole("region", { name })
      .locator('rect[data-tip*="rong values"]')
      .evaluateAll((cells) => cells.map((cell) => /^.*[)\]]/.exec(cell.dataset.tip!)![0]));
  await expect.poll(() => blamed("Grid")).toEqual(["step (2, 0)", "step (2, 1)"]);
  await expect.poll(() => blamed("Blocks touched")).toEqual(["out[16:24, 0:128]", "out[16:24, 128:256]"]);
});

test("what the TPU's compiler would refuse stands on its lines, and above every view", async ({ page }) => {
  const unaligned = (name: string) => `out[:, :64] = ${name}[:, ds(64 * j, 64)]`;
  const job = addJob("unaligned", "i", unaligned("a"), unaligned("b"), sum);
  const { page: file, report } = simulate("unaligned", job);
  expect(report.warnings).toHaveLength(1);
  await open(page, file);
  for (const view of ["Timeline", "Tiles", "Summary"]) {
    await page.getByRole("tab", { name: view }).click();
    await expect(page.getByRole("note").filter({ hasText: report.warnings[0]! })).toBeInViewport();
  }
  await page.getByRole("button", { name: "Show unaligned.tile:8" }).click();
  const warned = page
    .getByLabel("Source lines")
    .getByRole("option")
    .filter({ has: page.getByRole("note") });
  await expect(warned.locator("code")).toHaveText([unaligned("a"), unaligned("b")]);
});

test("on two cores, a grid step lasts as long as the trace says", async ({ page }) => {
  const kernel = [
    "kernel scalar_sum() -> (out: f32[256, 128]):",
    "    grid i: parallel(32)",
    "    block out[8, 128] at (i, 0)",
    "    total = 0",
    "    for n in loop(300 + i % 2):",
    "        total += n",
    "    out[...] = f32(total)",
  ];
  const job = { kernel: save("scalar_sum.tile", kernel.join("\n")), chip: "v5p" };
  const { page: file, report, slices } = simulate("two_cores", job, ["--timing-only"]);
  const steps = slices.filter(({ args }) => args.indices);
  const mean = (1000 * steps.reduce((all, { dur }) => all + dur, 0)) / steps.length;
  await open(page, file);
  await expect(page.locator(".verdict")).toContainText(report.verdict!.remedy!);
  const [, said = ""] = /step lasts ([\d,]+) cycles/.exec(await page.locator(".verdict").innerText()) ?? [];
  expect(Number(said.replaceAll(",", "")) / mean).toBeCloseTo(1, 1);
});
