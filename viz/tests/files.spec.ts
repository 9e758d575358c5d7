import { expect } from "@playwright/test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { commas, drop, flash, flashJob, naive, open, pathOf, save, test, tpusim } from "./support";

function badFiles(): [name: string, content: string | Buffer, message: RegExp][] {
  const { report, trace } = flash();
  const text = JSON.stringify(trace);
  return [
    ["cut.json", text.slice(0, text.length / 2), /cut short/],
    ["cut.json.gz", gzipSync(text).subarray(0, 2000), /cut short/],
    ["empty.json", "", /is empty|is not JSON/],
    ["notes.txt", "some notes", /is not JSON/],
    ["list.json", "[1, 2]", /is not a report/],
    ["job.json", JSON.stringify(flashJob), /is not a report/],
    ["chrome.json", '{"traceEvents": []}', /trace from another program/],
    ["newer.json", JSON.stringify({ ...report, format: 2 }), /newer/],
    ["newer_trace.json", JSON.stringify({ ...trace, metadata: { ...trace.metadata, tpusim_trace: 2 } }), /newer/],
    ["step.json", '{"format": 1, "step_ms": 3}', /lacks the number compute_ms/],
    ["points.json", '{"format": 1, "points": [1, 2]}', /lacks the object points\[0\]/],
    ["kind.json", '{"format": 1, "kind": "function"}', /lacks the number time_us/],
    ["other_kind.json", '{"format": 1, "kind": "poem", "points": []}', /is not a report/],
    ["lacking.json", JSON.stringify({ ...report, hbm: {} }), /lacks the number hbm.read_bytes/],
    ["warnings.json", JSON.stringify({ ...report, warnings: [3] }), /lacks the string warnings\[0\]/],
    ["half.json", JSON.stringify({ format: 1, a: report, b: null }), /lacks the object b/],
    [
      "point.json",
      JSON.stringify({ format: 1, points: [{ values: {}, status: "ok", report: { ...report, stages: [{}] } }] }),
      /lacks the number points\[0\].report.stages\[0\].cycles/,
    ],
    [
      "listing.json",
      JSON.stringify({ ...trace, metadata: { ...trace.metadata, stages: 3 } }),
      /lacks the list metadata.stages/,
    ],
  ];
}

test("a bad file gets a message, and the page keeps what it had", async ({ page }) => {
  await open(page, flash().page);
  await expect(page.getByRole("group", { name: "Time" })).toBeVisible();
  for (const [name, content, message] of badFiles()) {
    await drop(page, { [name]: content });
    await expect(page.getByRole("alert")).toContainText(name);
    await expect(page.getByRole("alert")).toContainText(message);
    await expect(page.getByRole("group", { name: "Time" })).toBeVisible();
  }
  await drop(page, { "wrong.json": JSON.stringify({ ...flash().report, advice: [3] }) });
  await expect(page.getByRole("alert")).toContainText("lacks a field or has a wrong one");

  await drop(page, { "naive.json.gz": gzipSync(JSON.stringify(naive().trace)) });
  await expect(page.getByRole("group", { name: "Time" })).toContainText(commas(naive().report.cycles));
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("view refuses the same files, and writes no page", () => {
  for (const [name, content, message] of badFiles()) {
    expect(tpusim(["view", save(name, content)], 2).stderr).toMatch(message);
    expect(existsSync(pathOf(`${name}.html`))).toBe(false);
  }
});

test("a page that is cut short says so", async ({ page }) => {
  const whole = readFileSync(flash().page);
  for (const kept of [50_000, whole.length - 1000]) {
    await open(page, save(`cut_${String(kept)}.html`, whole.subarray(0, kept)));
    await expect(page.getByText("cut short")).toBeVisible();
  }
});

test("view prints the page's path, and hands it to the browser as one word", async ({ page }) => {
  const report = save("a report; $(x).json", flash().report);
  expect(tpusim(["view", report]).stdout).toBe(`${report}.html\n`);
  await open(page, `${report}.html`, "source");
  await expect(page.getByRole("tab")).toHaveText(["Summary", "Source"]);
  const costliest = [...flash().report.lines!].sort((a, b) => b.cycles - a.cycles)[0]!;
  await expect(page.getByLabel("Source lines")).toContainText(costliest.text.trim());

  const browser = save("browser", '#!/bin/sh\nprintf %s "$1" > opened.txt\n');
  chmodSync(browser, 0o755);
  save("opened.txt", "");
  tpusim(["view", report], 0, { BROWSER: browser });
  await expect.poll(() => readFileSync(pathOf("opened.txt"), "utf8")).toBe(`${report}.html`);
});

test("names and source text stay text in every view", async ({ page }) => {
  const markup = `</script><!--<b id=injected>&amp;`;
  const renamed = JSON.stringify(flash().trace)
    .replaceAll('"flash_attention"', JSON.stringify(`kernel ${markup}`))
    .replaceAll('"q"', JSON.stringify(`q ${markup}`))
    .replaceAll("= exp(", `= ${markup} exp(`);
  tpusim(["view", save("markup.json", renamed)]);
  await open(page, pathOf("markup.json.html"));
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`kernel ${markup} on v5e`);
  for (const view of ["Summary", "Source", "Tiles"]) {
    await page.getByRole("tab", { name: view }).click();
    await expect(page.getByRole("tabpanel")).toContainText(markup);
  }
  await page.getByRole("tab", { name: "Timeline" }).click();
  await page.getByLabel("Search").fill("read q");
  await page.getByLabel("Search").press("Enter");
  await expect(page.getByLabel("Details")).toContainText(markup);
  await expect(page.locator("#injected")).toHaveCount(0);
});

test("the page works in a sandboxed frame, as in a notebook", async ({ page }) => {
  const escaped = readFileSync(flash().page, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  await open(
    page,
    save("notebook.html", `<iframe width="1000" height="720" sandbox="allow-scripts" srcdoc="${escaped}"></iframe>`),
  );
  const frame = page.frameLocator("iframe");
  await expect(frame.getByRole("group", { name: "Time" })).toBeVisible();
  await frame.getByRole("button", { name: "Theme" }).click();
  await frame.getByRole("tab", { name: "Tiles" }).click();
  await expect(frame.getByLabel("Grid map")).toBeVisible();
  await expect(frame.getByRole("alert")).toHaveCount(0);
});

test("the sample trace opens", async ({ page }) => {
  tpusim(["view", fileURLToPath(new URL("../../traces/sample.json", import.meta.url)), "-o", "sample.html"]);
  await open(page, pathOf("sample.html"), "timeline");
  await page.getByLabel("Search").fill("write out");
  await expect(page.getByLabel("Matches")).toHaveText("1 match");
});

test("every view of a stored document of format 1 opens, with its caveats", async ({ page }) => {
  const caveats = {
    "report.json": "Accuracy",
    "trace.json.gz": "Accuracy",
    "sweep/sweep.json": "Accuracy",
    "model_report.json": "a real one can be much slower",
  };
  for (const [i, [name, caveat]] of Object.entries(caveats).entries()) {
    const stored = fileURLToPath(new URL(`../../tests/cli/samples/format_1/${name}`, import.meta.url));
    await open(page, tpusim(["view", stored, "-o", `stored_${String(i)}.html`]).stdout.trim());
    await expect(page.getByText(caveat).first()).toBeInViewport();
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      await expect(page.getByRole("tabpanel")).not.toContainText(/cannot be shown|undefined|NaN/);
    }
  }
});
