import { expect } from "@playwright/test";
import type { Report } from "../src/data/report";
import type { Point } from "../src/data/sweep";
import { commas, drop, expectQuantity, flashJob, open, pathOf, simulate, sweepOf, test } from "./support";

const sweepJob = {
  ...flashJob,
  vmem_limit_mib: 4,
  sweep: { "tiling.block_q": [128, 512, 1024], "tiling.block_kv": [100, 256, 1024], chip: ["v5e", "v6e"] },
};

const sweep = () => sweepOf("sweep", sweepJob, []).json;

const tipOf = ({ values }: Point<Report>) =>
  Object.entries(values)
    .map((pair) => pair.join(" = "))
    .join(" ");

test("the heat map has each point's time, and explains the rejected ones", async ({ page }) => {
  const points = sweep().points.filter(({ values }) => values.chip === "v5e");
  expect(new Set(points.map(({ status }) => status))).toEqual(new Set(["ok", "invalid", "does_not_fit"]));
  await open(page, pathOf("sweep.html"));
  await page.getByLabel("At chip").selectOption("v5e");
  const map = page.getByRole("region", { name: "Heat map" });
  await expect(map.getByRole("button")).toHaveCount(9);
  await expect(map.getByText("✕")).toHaveCount(points.filter(({ report }) => !report).length);

  for (const point of points) {
    await map.getByRole("button", { name: tipOf(point) }).dispatchEvent("click");
    const picked = page.getByLabel("Picked point");
    if (point.report)
      await expect(picked.getByRole("group", { name: "Time" })).toContainText(commas(point.report.cycles));
    else await expect(picked).toContainText(point.reason!);
  }

  await page.getByLabel("Rows").selectOption("chip");
  await expect(map.getByRole("button")).toHaveCount(6);
});

test("the table sorts, and it and the Pareto plot lead to a point's summary", async ({ page }) => {
  const { points, best } = sweep();
  const reports = points.flatMap(({ report }) => report ?? []);
  await open(page, pathOf("sweep.html"));
  const picked = page.getByLabel("Picked point");
  await expect(picked.getByRole("group", { name: "Time" })).toContainText(commas(best!.report!.cycles));
  await expect(picked.getByRole("group", { name: "Verification" })).toContainText("Passed");

  const table = page.getByRole("region", { name: "Points" });
  const rows = table.locator("tbody tr");
  await expect(rows).toHaveCount(points.length);
  await expect(table.locator(".tag", { hasText: "Pareto" })).toHaveCount(points.filter(({ pareto }) => pareto).length);
  await table.getByRole("button", { name: "Sort by VMEM" }).click();
  await page.keyboard.press("Enter");
  await rows.first().click();
  await expectQuantity(
    picked.getByRole("group", { name: "VMEM" }),
    Math.max(...reports.map(({ vmem }) => vmem.used_bytes)),
  );

  const plot = page.getByRole("region", { name: "Time against VMEM" });
  await expect(plot.locator("circle")).toHaveCount(reports.length);
  const other = points.find(({ report, tied }) => report && !tied)!;
  await plot.getByRole("button", { name: tipOf(other) }).press("Enter");
  await expect(picked.getByRole("group", { name: "Time" })).toContainText(commas(other.report!.cycles));
});

test("a rejected row gives its reason, and the folders of its file only on hover", async ({ page }) => {
  const reason = "/a long/way/to/kernel.py:758: blocks of 100/128 are refused";
  const swept = sweep();
  const points = swept.points.map((point) => (point.report ? point : { ...point, reason }));
  await open(page, pathOf("sweep.html"));
  await drop(page, { "paths.json": JSON.stringify({ ...swept, points }) });
  const note = page.getByText("kernel.py:758: blocks of 100/128 are refused", { exact: true }).first();
  await note.hover();
  await expect(page.getByRole("tooltip")).toHaveText(reason);
});

test("a run's advice is part of its summary", async ({ page }) => {
  const { page: file, report } = simulate("advised", flashJob, ["--timing-only", "--advise"]);
  await open(page, file);
  const rows = page.getByRole("region", { name: "Advice" }).locator("tbody tr");
  await expect(rows).toHaveCount(report.advice!.length);
  await expect(rows.first()).toContainText(`${report.advice![0]!.gain.toPrecision(3)}×`);
  const { text, change } = report.headroom![0]!;
  await expect(page.getByRole("region", { name: "Beyond tilings" })).toContainText(`${text} ${change}`);
});

test("keys that are swept together are one menu, and every choice leaves a map", async ({ page }) => {
  const lengths = {
    "shape.q_len, shape.kv_len": [256, 512],
    "tiling.block_q": [64, 128, 256],
    "tiling.block_kv": [128, 256, 512],
  };
  const { page: file, json } = sweepOf("lengths", { ...flashJob, sweep: lengths });
  await open(page, file);
  const cells = page.getByRole("region", { name: "Heat map" }).getByRole("button");
  for (const length of ["512", "256"]) {
    await page.getByLabel("At q_len, kv_len").selectOption(length);
    const own = json.points.filter(({ values }) => values["shape.q_len"] === Number(length));
    await expect(cells).toHaveCount(own.length);
    await expect(cells.first()).toHaveAccessibleName(new RegExp(`kv_len = ${length}`));
  }
});

test("a wide map keeps its numbers and its long labels, and no dot hides another", async ({ page }) => {
  const shapes = [256, 512].map((rows) => ({ rows, cols: 4 * rows }));
  // The limit changes neither time nor space, so nine points coincide.
  const limits = { from: 16, to: 24 };
  const { page: file, json } = sweepOf("wide", { kernel: "add", sweep: { vmem_limit_mib: limits, shape: shapes } });
  await page.setViewportSize({ width: 1280, height: 720 });
  await open(page, file);
  const map = page.getByRole("region", { name: "Heat map" });
  await expect(map.getByRole("button")).toHaveText(json.points.map(() => /\d µs/));
  await expect(map.getByRole("rowheader")).toHaveText(["rows=256 cols=1024", "rows=512 cols=2048"]);
  const overflowing = (parts: Element[]) => parts.filter((part) => part.scrollWidth > part.clientWidth).length;
  expect(await map.locator(".heat-map, th, button").evaluateAll(overflowing)).toBe(0);

  const dots = page.getByRole("region", { name: "Time against VMEM" }).locator("circle");
  await expect(dots).toHaveCount(json.points.length);
  await dots.first().scrollIntoViewIfNeeded();
  const hidden = await dots.evaluateAll((all) =>
    all.filter((dot) => {
      const { right, top, height } = dot.getBoundingClientRect();
      return [-1, -0.5, 0].every((inset) => document.elementFromPoint(right + inset, top + height / 2) !== dot);
    }),
  );
  expect(hidden).toHaveLength(0);
});
