import { expect } from "@playwright/test";
import type { Report } from "../src/data/report";
import type { Point, Sweep } from "../src/data/sweep";
import { commas, drop, expectQuantity, flashJob, open, pathOf, save, simulate, test, tpusim } from "./support";

const sweepJob = {
  ...flashJob,
  vmem_limit_mib: 4,
  sweep: { "tiling.block_q": [128, 512, 1024], "tiling.block_kv": [100, 256, 1024], chip: ["v5e", "v6e"] },
};

function sweep(): Sweep<Report> {
  const words = ["sweep", save("sweep.job.json", sweepJob), "--json", "--jobs", "1", "--html", "sweep.html"];
  return JSON.parse(tpusim(words).stdout) as Sweep<Report>;
}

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
});
